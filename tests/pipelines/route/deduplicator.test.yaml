tests:
  - name: names, types and tables count, and order and encoding do not
    input:
      - {table: t, row: {a: 1.5, b: {x: [1], y: null}}}
      - {table: t, row: {b: {y: null, x: [1]}, a: "15e-1"}, types: {a: double}}
      - {table: u, row: {a: 1.5, b: {x: [1], y: null}}}
      - {table: t, row: {c: 1.5, b: {x: [1], y: null}}}
      - {table: t, row: {c: "1.5", b: {x: [1], y: null}}}
      - {table: t, row: {c: "1.5", b: {x: [1]}}}
      - {table: t, row: {a: bc}}
      - {table: t, row: {ab: c}}
    expect:
      records: {all.duplicate: [{table: t, row: {a: 1.5, b: {x: [1], y: null}}}]}

  - name: the window holds the last unique records
    input:
      - {table: t, row: {n: 1}}
      - {table: t, row: {n: 2}}
      - {table: t, row: {n: 3}}
      - {table: t, row: {n: 1}}
      - {table: t, row: {n: 4}}
      - {table: t, row: {n: 2}}
      - {table: t, row: {n: 1}}
    expect:
      records:
        all.default: [{row: {n: 1}}, {row: {n: 2}}, {row: {n: 3}}, {row: {n: 4}}, {row: {n: 1}}]
        all.duplicate: [{row: {n: 1}}, {row: {n: 2}}]

  - name: chosen fields
    input:
      - {table: people, row: {id: 1, mail: a}}
      - {table: people, row: {id: 2}}
      - {table: people, row: {id: 3, mail: a}}
    expect:
      records: {by_mail.duplicate: [{row: {id: 3, mail: a}}]}
      errors: [{code: missing_field}]

  - name: chosen fields hide no change
    input:
      - {op: insert, table: people, key: [id], row: {id: 1, mail: a, age: 1}}
      - {op: update, table: people, key: [id], row: {id: 1, mail: a, age: 2}}
      - {op: update, table: people, key: [id], row: {id: 1, mail: a, age: 3}}
    expect:
      tables: {people: [{id: 1, mail: a, age: 3}]}

  - name: only the last change of a key can be repeated
    input:
      - {op: upsert, table: t, key: [id], row: {id: 1, v: a}}
      - {op: upsert, table: t, key: [id], row: {id: 1, v: b}}
      - {op: upsert, table: t, key: [id], row: {id: 1, v: a}}
      - {op: insert, table: t, key: [id], row: {id: 2}}
      - {op: upsert, table: t, key: [id], row: {id: 1, v: a}}
      - {op: delete, table: t, key: [id], row: {id: 2}}
      - {op: insert, table: t, key: [id], row: {id: 2}}
    expect:
      tables: {t: [{id: 1, v: a}, {id: 2}]}
      records: {all.duplicate: [{row: {id: 1, v: a}}]}

  - name: so it is for plain rows with a key
    input:
      - {table: t, key: [id], row: {id: 1, v: a}}
      - {table: t, key: [id], row: {id: 1, v: b}}
      - {table: t, key: [id], row: {id: 1, v: b}}
      - {table: t, key: [id], row: {id: 1, v: a}}
    expect:
      records: {all.duplicate: [{row: {id: 1, v: b}}]}

  - name: a row comes again after a truncate or a change of key
    input:
      - {op: insert, table: t, key: [id], row: {id: 1}}
      - {op: truncate, table: t}
      - {op: insert, table: t, key: [id], row: {id: 1}}
      - {op: update, table: t, key: [id], row: {id: 2}, old: {id: 1}}
      - {op: insert, table: t, key: [id], row: {id: 1}}
    expect:
      tables: {t: [{id: 1}, {id: 2}]}
      records: {all.duplicate: []}

  - name: a table with no key keeps its equal rows
    input:
      - {op: insert, table: t, row: {v: a}}
      - {op: insert, table: t, row: {v: a}}
    expect:
      tables: {t: [{v: a}, {v: a}]}
