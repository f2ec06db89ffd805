# Keeps only the orders that are not marked as deleted. Marking one removes it from the target, and
# taking the mark off brings it back.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: filter
    tables: [orders]
    keep: ${row.is_deleted != 1}
destinations:
  - type: sql
    url: ${TARGET_URL}
