# Replicates every table but audit and those whose names start with tmp_.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: filter
    keep: ${!str:matches(meta.table, 'audit|tmp_.*')}
destinations:
  - type: sql
    url: ${TARGET_URL}
