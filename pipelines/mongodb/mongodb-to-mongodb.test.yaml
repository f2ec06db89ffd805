tests:
  - name: an update reaches the target as the whole document
    input:
      - {op: replace, table: items, key: [_id], row: {_id: 1, size: {metres: 30, knots: [1, 2]}}}
      - {op: delete, table: items, key: [_id], row: {_id: 1}}
    expect:
      records:
        replica:
          - {op: replace, table: items, row: {_id: 1, size: {metres: 30, knots: [1, 2]}}}
          - {op: delete, table: items, row: {_id: 1}}
