# Leaves out the orders that are marked as deleted, and two columns of the rest. Other tables pass.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: filter
    tables: [orders]
    keep: ${row.is_deleted != 1}
  - type: field_remover
    tables: [orders]
    fields: [/ssn, /card]
destinations:
  - type: sql
    url: ${TARGET_URL}
