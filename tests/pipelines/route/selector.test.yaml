tests:
  - name: a record goes to each lane that holds, or may
    input:
      - {op: insert, table: t, key: [id], row: {id: 1, qty: 10}}
      - {op: insert, table: t, row: {id: 2, qty: 1}}
      - {op: delete, table: t, row: {id: 2}}
      - {op: truncate, table: t}
    expect:
      tables: {t: []}
      records:
        size.large: [{op: insert}, {op: delete}, {row: {}}]
        size.odd: [{op: insert}, {row: {}}]
        size.default: [{op: insert, row: {id: 2, qty: 1}}, {op: delete}, {row: {}}]

  - name: an update does not leave its earlier lane
    input:
      - {op: insert, table: t, key: [id], row: {id: 2, qty: 10}}
      - {op: update, table: t, row: {id: 2, qty: 1}}
    expect:
      tables: {t: [{id: 2, qty: 10}]}
