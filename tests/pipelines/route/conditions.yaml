origin: {type: file, path: in.changes}
processors:
  - {id: no_deletes, type: filter, tables: [archive], keep: "${meta.op != 2}"}
  - {id: changed, type: filter, tables: [alerts], mode: drop, keep: "${row.qty != old.qty}"}
  - {id: low, type: filter, tables: [low], keep: "${row.id < 10}"}
  - {id: noted, type: filter, tables: [noted], keep: "${record:exists('/note')}"}
  - {id: first, type: filter, tables: [both, keyless], keep: "${row.a > 0}"}
  - {id: second, type: filter, tables: [both, keyless], keep: "${row.b > 0}"}
destinations:
  - {type: sql, url: "${TARGET_URL}"}
