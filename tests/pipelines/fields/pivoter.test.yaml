tests:
  - name: the target follows updates, changed keys and deletes
    redeliver: true
    input:
      - {op: insert, table: t, key: [id], row: {id: 1, n: 1, tags: [a, b, c]}}
      - {op: insert, table: t, key: [id], row: {id: 2, n: 1, tags: [d]}}
      - {op: insert, table: t, key: [id], row: {id: 3, n: 1, tags: [e, f]}}
      - {op: insert, table: t, key: [id], row: {id: 5, n: 1, tags: []}}
      - {op: update, table: t, key: [id], row: {id: 1, tags: [b, c]}, old: {id: 1, n: 1, tags: [a, b, c]}}
      - {op: update, table: t, key: [id], row: {id: 4, n: 2}, old: {id: 2, n: 1, tags: [d]}}
      - {op: delete, table: t, key: [id], row: {id: 3, n: 1, tags: [e, f]}}
    expect:
      tables:
        t:
          - {id: 1, tags_index: 0, n: 1, tags: b}
          - {id: 1, tags_index: 1, n: 1, tags: c}
          - {id: 4, tags_index: 0, n: 2, tags: d}

  - name: with no key, an update replaces all the rows
    input:
      - {op: insert, table: t, row: {n: 1, tags: [a, b]}}
      - {op: update, table: t, row: {n: 1, tags: [c]}, old: {n: 1, tags: [a, b]}}
    expect:
      tables: {t: [{n: 1, tags: c}]}

  - name: what cannot be pivoted is an error record
    input:
      - {op: update, table: t, key: [id], row: {id: 1, tags: [a]}}
      - {op: delete, table: t, key: [id], row: {id: 1}}
      - {op: insert, table: t, key: [id], row: {id: 1, tags: a}}
      - {op: insert, table: t, key: [id], row: {id: 1}}
    expect:
      records: {plain: []}
      errors: [{code: unsent_column}, {code: unsent_column}, {code: field_type}, {code: missing_field}]

  - name: a truncate gets the new key, and a table without the column passes
    input:
      - {op: insert, table: t, key: [id], row: {id: 1, tags: null}}
      - {op: truncate, table: t}
      - {op: insert, table: other, key: [id], row: {id: 1}}
    expect:
      records: {plain: [{op: truncate, key: [id, tags_index]}, {key: [id], row: {id: 1}}]}

  - name: a map in a JSON column gives its names, and unknown items can be ignored
    input:
      - {op: update, table: lax, key: [id], types: {doc: json}, row: {id: 1, doc: '{"prices": {"eur": 2}}'}}
      - {op: delete, table: lax, key: [id], row: {id: 1}}
      - {op: update, table: lax, key: [id], row: {id: 1}}
    expect:
      records:
        lax: [{op: upsert, key: [id, currency], row: {id: 1, doc: "{}", price: 2, currency: eur}}]
      errors: [{code: missing_field}]
