origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - {type: field_hasher, id: plain, tables: [t], fields: [/email, /e*]}
  - {type: field_hasher, id: short, tables: [md5], fields: /*, algorithm: md5}
  - {type: field_hasher, id: keyed, tables: [hmac], fields: /v, key: sesame}
  - {type: field_hasher, id: one, tables: [one], fields: /v, algorithm: md5, into: /h, into_attribute: h}
  - {type: field_hasher, id: two, tables: [two], fields: [/a, /b], algorithm: md5, into: /h}
destinations:
  - {type: sql, url: "${TARGET_URL}"}
