# Spreads the orders over three tables by their id. An order whose id changes moves.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  id: source
  tables: [public.orders]
processors:
  - {id: low, type: filter, input: source, keep: "${row.id <= 10000}"}
  - {id: middle, type: filter, input: source, keep: "${row.id > 10000 && row.id <= 20000}"}
  - {id: high, type: filter, input: source, keep: "${row.id > 20000}"}
  - {id: to_1, type: table_renamer, input: low, rename: {orders: orders_1}}
  - {id: to_2, type: table_renamer, input: middle, rename: {orders: orders_2}}
  - {id: to_3, type: table_renamer, input: high, rename: {orders: orders_3}}
destinations:
  - type: sql
    url: ${TARGET_URL}
    input: [to_1, to_2, to_3]
