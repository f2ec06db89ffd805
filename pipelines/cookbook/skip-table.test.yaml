pipeline: [skip-table.yaml, skip-table-lua.yaml]
tests:
  - name: only audit is left out
    input:
      - {op: insert, table: audit, key: [id], row: {id: 1}}
      - {op: insert, table: orders, key: [id], row: {id: 1}}
      - {op: update, table: audit, key: [id], row: {id: 1}}
      - {op: delete, table: audit, key: [id], row: {id: 1}}
    expect:
      records:
        sql: [{op: insert, table: orders}]
