tests:
  - name: a renamed key is still the key, and names swap
    input:
      - {op: update, table: t, key: [emp_id], row: {emp_id: 2, a: 1, b: 2, emp_no: 3}, old: {emp_id: 1}}
      - {op: delete, table: t, key: [emp_id], row: {emp_id: 2}}
      - {op: truncate, table: t}
    expect:
      records:
        trash:
          - {key: [employee_id], row: {employee_id: 2, b: 1, a: 2, staff_no: 3}, old: {employee_id: 1}}
          - {key: [employee_id], row: {employee_id: 2}}
          - {op: truncate, key: [employee_id]}

  - name: nested fields are named as the record came
    input:
      - {table: t, types: {doc: json}, row: {lines: [{n: 1}, {m: 2}, 3], doc: '{"AB": 1}'}}
    expect:
      records: {trash: [{row: {items: [{qty: 1}, {m: 2}, 3], doc: '{"ab":1}'}}]}

  - name: a field moves out of a JSON column or into a map
    input:
      - {op: insert, table: moves, types: {doc: json}, row: {doc: '{"city": "Ys", "n": 1}', zip: 5}}
      - {op: update, table: moves, types: {doc: json}, row: {doc: "{}"}}
      - {op: update, table: moves, row: {zip: 6}}
      - {op: update, table: into, types: {doc: json}, row: {zip: 6}}
      - {op: update, table: into, row: {doc: "{}"}}
      - {op: update, table: into, types: {doc: json}, row: {doc: "{}", zip: 7}}
    expect:
      records:
        trash:
          - row: {doc: '{"n":1}', city: Ys, post: {zip: 5}}
          - row: {doc: "{}", city: null}
          - row: {post: {zip: 6}}
          - row: {doc: {zip: 7}}
      errors: [{code: unsent_column, message: '"doc"'}, {code: unsent_column, message: '"zip"'}]

  - name: a missing field can be an error, but a column that was not sent is none
    input:
      - {op: insert, table: strict, row: {id: 1, a: {z: 1}}}
      - {op: insert, table: strict, row: {id: 2, a: {x: 1, y: 2}}}
      - {op: update, table: strict, row: {id: 3}}
    expect:
      records: {trash: [{row: {id: 3}}]}
      errors: [{code: missing_field}, {code: field_exists}]

  - name: a column is not overwritten unasked
    input: [{table: t, row: {emp_id: 1, employee_id: 2}}]
    expect: {stops: two fields would be called "employee_id"}

  - name: the choice for an existing name holds whichever columns were sent
    input:
      - {op: insert, table: replace, row: {a: 1, b: 2}}
      - {op: update, table: replace, row: {b: 2}}
      - {op: insert, table: skip, row: {a: 1, b: 2, c: 3}}
      - {op: insert, table: number, row: {a: 1, b: 2, c: 3}}
      - {op: update, table: number, row: {b: 2}}
    expect:
      records:
        trash:
          - row: {b: 1}
          - row: {}
          - row: {a: 1, b: 2, c: 3}
          - row: {c1: 1, c2: 2, c: 3}
          - row: {c2: 2}

  - name: the key cannot be replaced
    input: [{table: replace, key: [b], row: {a: 1, b: 2}}]
    expect: {stops: the key would lose "b"}
