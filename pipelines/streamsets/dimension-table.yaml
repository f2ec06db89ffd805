# Keeps a dimension table in step with a table that has no change log. A lookup tells whether a
# customer is there already, and that decides between an insert (1) and an update (3). Make
# dim_customer first, as the lookup reads it.
origin:
  type: sql_query
  url: ${SOURCE_URL}
  query: SELECT customer_id, name, city, version FROM customers WHERE version > ${OFFSET} ORDER BY version
  offset_column: version
  initial_offset: 0
processors:
  - type: sql_lookup
    url: ${TARGET_URL}
    query: SELECT 1 AS known FROM dim_customer WHERE customer_id = ${record:value('/customer_id')}
  - type: expression
    attributes:
      sdc.operation.type: "${record:exists('/known') ? 3 : 1}"
  - type: field_remover
    fields: [/known, /version]
destinations:
  - type: jdbc_producer
    url: ${TARGET_URL}
    table: dim_customer
    key: [customer_id]
    # The lookup sees only what is committed, so a new customer who comes twice in quick succession
    # gets code 1 twice. The second insert then overwrites the first.
    on_conflict: converge
