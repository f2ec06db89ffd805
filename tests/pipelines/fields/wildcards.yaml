origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - {type: field_remover, id: remove, tables: [remove], fields: [/tmp_*, "/l[*]/x", "/l[1]", /m/*]}
  - {type: field_remover, id: keep, tables: [keep], action: keep, fields: ["/i?", "/l[*]/x", /doc/a]}
  - {type: field_remover, id: nulls, tables: [nulls], action: remove_null, fields: [/*, /m/*]}
  - type: expression
    tables: [set]
    fields: {/ssn_*: null, "/l[*]/order": "${row.id}", /doc/*: 0}
destinations:
  - {type: trash}
