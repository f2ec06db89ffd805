tests:
  - name: a minimal row image changes only what it has
    input:
      - {op: insert, table: items, key: [id], row: {id: 1, name: rope, stock: 5}}
      - {op: update, table: items, key: [id], row: {id: 1, stock: 4}, old: {id: 1}}
    expect:
      tables:
        items: [{id: 1, name: rope, stock: 4}]
