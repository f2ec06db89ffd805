tests:
  - name: rows come from Data, and deletes from OldData
    given:
      sql: CREATE TABLE items (id integer PRIMARY KEY, name text)
    input:
      - {op: insert, table: items, row: {Type: INSERT, Data: {id: 1, name: rope}}}
      - {op: insert, table: items, row: {Type: INSERT, Data: {id: 2, name: oar}}}
      - {op: update, table: items, row: {Type: UPDATE, Data: {id: 1, name: line}, OldData: {id: 1, name: rope}}}
      - {op: delete, table: items, row: {Type: DELETE, OldData: {id: 2, name: oar}}}
    expect:
      tables:
        items: [{id: 1, name: line}]
