pipeline: [soft-deletes.yaml, soft-deletes-lua.yaml]
tests:
  - name: a marked row never arrives
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1, is_deleted: 0}}
      - {op: insert, table: orders, key: [id], row: {id: 2, is_deleted: 1}}
    expect:
      tables:
        orders: [{id: 1, is_deleted: 0}]

  - name: the mark takes a row out, and it comes back without it
    given:
      tables:
        orders: [{id: 1, is_deleted: 0}, {id: 3, is_deleted: 0}]
    input:
      - {op: update, table: orders, key: [id], row: {id: 1, is_deleted: 1}}
      - {op: update, table: orders, key: [id], row: {id: 2, is_deleted: 0}}
      - {op: delete, table: orders, key: [id], row: {id: 3}}
    redeliver: true
    expect:
      tables:
        orders: [{id: 2, is_deleted: 0}]
