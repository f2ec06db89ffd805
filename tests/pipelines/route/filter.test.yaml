pipeline: [filter.yaml, filter-jdbc.yaml, filter-kudu.yaml]
tests:
  - name: a whole old row tells which way an update goes
    given: {tables: {t: [{id: 1, qty: 1}, {id: 2, qty: 1}]}}
    input:
      - {op: update, table: t, key: [id], row: {id: 1, qty: 2}, old: {id: 1, qty: 1}}
      - {op: update, table: t, row: {id: 2, qty: 0}, old: {id: 2, qty: 1}}
      - {op: update, table: t, row: {id: 3, qty: 3}, old: {id: 3, qty: 0}}
      - {op: update, table: t, row: {id: 4, qty: -1}, old: {id: 4, qty: 0}}
      - {op: delete, table: t, row: {id: 4, qty: -1}}
    expect:
      tables: {t: [{id: 1, qty: 2}, {id: 3, qty: 3}]}
      records:
        filter:
          - {op: update, row: {id: 1, qty: 2}, old: {id: 1, qty: 1}}
          - {op: delete, row: {id: 2, qty: 1}}
          - {op: upsert, row: {id: 3, qty: 3}}

  - name: with no old row, what is sent is right either way
    given: {tables: {t: [{id: 1, qty: 1}, {id: 2, qty: 1}, {id: 5, qty: 1}]}}
    input:
      - {op: update, table: t, key: [id], row: {id: 1, qty: 2}}
      - {op: update, table: t, row: {id: 2, qty: 0}}
      - {op: update, table: t, row: {id: 3, qty: 3}}
      - {op: update, table: t, row: {id: 4, qty: 0}}
      - {op: delete, table: t, row: {id: 4}}
      - {op: delete, table: t, row: {id: 5}}
    redeliver: true
    expect:
      tables: {t: [{id: 1, qty: 2}, {id: 3, qty: 3}]}

  - name: a key changes on the way in, out, inside and outside
    given: {tables: {t: [{id: 1, qty: 1}, {id: 2, qty: 1}]}}
    input:
      - {op: update, table: t, key: [id], row: {id: 11, qty: 1}, old: {id: 1}}
      - {op: update, table: t, row: {id: 12, qty: 0}, old: {id: 2}}
      - {op: update, table: t, row: {id: 13, qty: 1}, old: {id: 3}}
      - {op: update, table: t, row: {id: 14, qty: 0}, old: {id: 4}}
      - {op: update, table: t, row: {id: 15, qty: 1}, old: {id: 5, qty: 0}}
    expect:
      tables: {t: [{id: 11, qty: 1}, {id: 13, qty: 1}, {id: 15, qty: 1}]}

  - name: an overwrite that fails the condition removes the row
    given: {tables: {t: [{id: 1, qty: 1}, {id: 2, qty: 1}, {id: 3, qty: 1}]}}
    input:
      - {op: upsert, table: t, key: [id], row: {id: 1, qty: 0}}
      - {op: replace, table: t, row: {id: 2, qty: 0}}
      - {op: merge, table: t, row: {id: 3, qty: 0}}
      - {op: upsert, table: t, row: {id: 4, qty: 0}}
    expect:
      tables: {t: []}

  - name: inserts, snapshot rows and plain rows are only dropped
    input:
      - {op: insert, table: t, key: [id], row: {id: 1, qty: 0}}
      - {op: upsert, table: t, row: {id: 2, qty: 0}, source: {snapshot: true}}
      - {op: upsert, table: t, row: {id: 3, qty: 1}, source: {snapshot: true}}
      - {table: t, row: {id: 4, qty: 0}}
      - {op: truncate, table: t}
      - {table: t, row: {id: 5, qty: 1}}
    expect:
      tables: {t: [{id: 5, qty: 1}]}
      records:
        filter: [{row: {id: 3, qty: 1}}, {row: {}}, {row: {id: 5, qty: 1}}]

  - name: an unsent column stays as it is, and is never inserted as null
    given: {tables: {t: [{id: 1, qty: 1, notes: long}]}}
    input:
      - {op: insert, table: t, key: [id], row: {id: 2, qty: 0, notes: long}}
      - {op: update, table: t, row: {id: 1, qty: 2}}
      - {op: update, table: t, row: {id: 2, qty: 2}}
      - {op: merge, table: t, row: {id: 3, qty: 2}}
      - {op: update, table: t, row: {id: 4, qty: 2}, old: {id: 4, qty: 0}}
      - {op: update, table: t, row: {id: 5, qty: 2}, old: {id: 5, qty: 0, notes: kept}}
    expect:
      tables: {t: [{id: 1, qty: 2, notes: long}, {id: 5, qty: 2, notes: kept}]}
      errors:
        - {code: missing_row, row: {id: 2, qty: 2}}
        - {code: missing_row, row: {id: 3, qty: 2}}
        - {stage: filter, code: unsent_column, message: enters the filter}

  - name: an update without the column that the condition reads is an error
    given: {tables: {t: [{id: 1, qty: 1}]}}
    input:
      - {op: insert, table: t, key: [id], row: {id: 2, qty: 0}}
      - {op: update, table: t, row: {id: 1}}
    expect:
      tables: {t: [{id: 1, qty: 1}]}
      errors: [{stage: filter, code: unsent_column}]

  - name: an operation in an older attribute counts
    given: {tables: {t: [{id: 1, qty: 1}, {id: 2, qty: 1}]}}
    input:
      - {table: t, key: [id], row: {id: 1, qty: 0}, attributes: {oracle.cdc.operation: UPDATE}}
      - {table: t, row: {id: 2}, attributes: {oracle.cdc.operation: DELETE}}
    expect:
      tables: {t: []}
