origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - {type: field_masker, id: plain, tables: [t], fields: [/ssn, /ssn_*, /doc/pin, "/cards[*]/no"]}
  - {type: field_masker, id: ends, tables: [ends], fields: /v, show_first: 1, show_last: 2, character: "•"}
  - {type: field_masker, id: fixed, tables: [fixed], fields: /v, length: 3, attributes: [copy]}
  - {type: field_masker, id: template, tables: [template], fields: /v, template: "**-##"}
  - {type: field_masker, id: regex, tables: [regex], fields: /v, regex: '(.).*@(.*)|(\d+)', show_groups: [2, 3]}
destinations:
  - {type: trash}
