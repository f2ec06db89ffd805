# Sets aside the rows that break one of the target's NOT NULL constraints, in a table there and in
# the same transaction as the other rows. Any other refusal stops the run.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
destinations:
  - type: sql
    url: ${TARGET_URL}
    dead_letter_table: dead_letters
    dead_letter_sqlstates: ["23502"]
    on_record_error: stop
