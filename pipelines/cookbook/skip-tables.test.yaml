pipeline: [skip-tables.yaml, skip-tables-lua.yaml]
tests:
  - name: only the named tables are left out
    input:
      - {op: insert, table: audit, key: [id], row: {id: 1}}
      - {op: insert, table: tmp_import, key: [id], row: {id: 1}}
      - {op: insert, table: audits, key: [id], row: {id: 1}}
      - {op: delete, table: tmp_import, key: [id], row: {id: 1}}
    expect:
      records:
        sql: [{op: insert, table: audits}]
