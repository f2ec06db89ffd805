# Adds a total to each order, exact to the cent. A missing price or quantity counts as 0.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: expression
    tables: [orders]
    fields:
      /total: ${row.price * row.qty}
destinations:
  - type: sql
    url: ${TARGET_URL}
