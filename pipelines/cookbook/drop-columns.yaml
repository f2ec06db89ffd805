# Keeps two columns of the orders from the target.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: field_remover
    tables: [orders]
    fields: [/ssn, /card]
destinations:
  - type: sql
    url: ${TARGET_URL}
