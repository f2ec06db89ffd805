parameters: {teams: teams, on_multiple: first}
origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - id: team
    type: sql_lookup
    tables: [people]
    url: ${LOOKUP_URL}
    query: SELECT title, floor FROM ${teams} WHERE code = ${row.team} ORDER BY floor
    columns: {title: /team_title}
    on_multiple: ${on_multiple}
  - id: price
    type: jdbc_lookup
    tables: [orders]
    url: ${LOOKUP_URL}
    query: SELECT price, unit FROM prices WHERE sku = '${record:value('/sku')}'
    defaults: {price: 0}
destinations:
  - {type: trash}
