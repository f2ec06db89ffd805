tests:
  - name: a changed key moves the row
    input:
      - {op: insert, table: items, key: [id], row: {id: 1, name: rope}}
      - {op: update, table: items, key: [id], row: {id: 2, name: rope}, old: {id: 1}}
    expect:
      tables:
        items: [{id: 2, name: rope}]
