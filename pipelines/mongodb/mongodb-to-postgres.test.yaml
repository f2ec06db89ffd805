tests:
  - name: a removed field becomes NULL, and a new one a column
    input:
      - {op: insert, table: items, key: [_id], row: {_id: 1, name: rope, note: old}}
      - {op: replace, table: items, key: [_id], row: {_id: 1, name: rope, size: {metres: 30}}}
    expect:
      tables:
        items: [{_id: 1, name: rope, note: null, size: {metres: 30}}]
