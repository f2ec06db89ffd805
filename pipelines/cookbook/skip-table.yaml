# Replicates every table but audit. The origin's `exclude_tables` would not even read it.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: filter
    keep: ${meta.table != 'audit'}
destinations:
  - type: sql
    url: ${TARGET_URL}
