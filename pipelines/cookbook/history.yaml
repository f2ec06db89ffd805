# Keeps every version of each order, with what happened to it and when. A delete has only the key,
# unless the table has REPLICA IDENTITY FULL.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  tables: [public.orders]
processors:
  - type: expression
    fields:
      /operation: ${meta.op}
      /changed_at: ${meta.time}
destinations:
  - type: sql
    url: ${TARGET_URL}
    table: orders_history
    mode: append
    on_truncate: ignore
