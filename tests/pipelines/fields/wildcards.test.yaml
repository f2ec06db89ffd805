tests:
  - name: the remover takes out all that matches
    input:
      - {table: remove, row: {tmp_a: 1, tmp_: 2, tmp: 3, l: [{x: 1, y: 2}, 3, {x: 4}], m: {a: 1}}}
      - {table: nulls, row: {a: null, b: 1, m: {c: null, d: 2}}}
    expect:
      records: {trash: [{row: {tmp: 3, l: [{y: 2}, {}], m: {}}}, {row: {b: 1, m: {d: 2}}}]}

  - name: keeping a nested field keeps what holds it
    input:
      - table: keep
        key: [id]
        types: {doc: json}
        row: {id: 1, idx: 2, l: [{x: [1], y: 2}, 3], doc: '{"a": 1, "b": 2}'}
    expect:
      records: {trash: [{key: [id], row: {id: 1, l: [{x: [1]}], doc: '{"a":1}'}}]}

  - name: an expression sets each match, and a plain last name in each map
    input:
      - {op: insert, table: set, types: {doc: json}, row: {id: 1, ssn_a: 5, l: [{}, {order: 0}], doc: '{"a": 1}'}}
      - {op: update, table: set, row: {id: 1}, old: {ssn_a: 5, l: [{order: 7}]}}
    expect:
      records:
        trash:
          - row: {id: 1, ssn_a: null, l: [{order: 1}, {order: 1}], doc: '{"a":0}'}
          - {row: {id: 1}, old: {ssn_a: null, l: [{}]}}
