tests:
  - name: maps and lists of any outline become plain fields
    input:
      - {table: t, row: {id: 1, a: {b: [1, {c: null}], e: {}}}}
      - {table: t, row: {id: 2, a: {b: [{c: 2}, 3], e: 4}}}
      - {table: t, row: {id: 3, a: {b: [5, {c: 6}], e: {}}}}
    expect:
      records:
        trash:
          - row: {id: 1, a.b.0: 1, a.b.1.c: null}
          - row: {id: 2, a.b.0.c: 2, a.b.1: 3, a.e: 4}
          - row: {id: 3, a.b.0: 5, a.b.1.c: 6}

  - name: only the named fields are flattened, each where it is
    input:
      - {table: some, types: {doc: json}, row: {doc: '{"a": 1}', l: [{m: {x: 1}}], k: [1]}}
      - {table: some, types: {doc: json}, row: {doc: null, k: [1]}}
    expect:
      records: {trash: [{row: {doc_a: 1, l: [{m_x: 1}], k: [1]}}, {row: {k: [1]}}]}

  - name: a field that an update takes away becomes null, unless its column was not sent
    input:
      - {op: update, table: some, row: {id: 1, doc: {a: 2}}, old: {id: 1, doc: {a: 1, b: 1}}}
      - {op: update, table: some, row: {id: 1}, old: {id: 1, doc: {a: 2}}}
    expect:
      records:
        trash:
          - {row: {id: 1, doc_a: 2, doc_b: null}, old: {id: 1, doc_a: 1, doc_b: 1}}
          - {row: {id: 1}}

  - name: a name that is taken is an error, unless it is to be replaced
    input:
      - {table: t, row: {a: {b: 1}, a.b: 2}}
      - {table: bare, row: {a: 1, m: {a: 2, b: {c: 3}}}}
    expect:
      records: {trash: [{row: {a: 2, b.c: 3}}]}
      errors: [{code: field_exists, message: '"a.b"'}]

  - name: a key cannot be flattened
    input: [{table: some, key: [doc], row: {doc: {a: 1}}}]
    expect: {stops: it is in the key}
