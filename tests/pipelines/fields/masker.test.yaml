tests:
  - name: every kind of value is masked, in the old row too
    input:
      - op: update
        table: t
        row: {id: 1, ssn: né1, ssn_a: 1234, ssn_b: true, ssn_c: null, ssn_d: {a: [12, {b: c}]}}
        old: {id: 1, ssn: ab, ssn_b: false}
    expect:
      records:
        trash:
          - row: {id: 1, ssn: xxx, ssn_a: xxxx, ssn_b: x, ssn_c: null, ssn_d: {a: [xx, {b: x}]}}
            old: {id: 1, ssn: xx, ssn_b: x}

  - name: paths lead into lists, JSON columns and JSON text
    input:
      - table: t
        types: {doc: json, ssn: json, cards: string}
        row: {doc: '{"pin": 12, "n": 1.50}', ssn: '["ab"]', cards: '[{"no": "123"}, {}]'}
    expect:
      records:
        trash: [{row: {doc: '{"pin":"xx","n":1.50}', ssn: '["xx"]', cards: '[{"no":"xxx"},{}]'}}]

  - name: a value that may hide the field is not let through
    input:
      - {table: t, row: {doc: '{"pin": 12'}}
      - {table: t, row: {doc: [{pin: 12}]}}
      - {table: t, row: {cards: "{123,456}"}}
      - {table: t, row: {doc: none}}
    expect:
      records: {trash: [{row: {doc: none}}]}
      errors:
        - {message: 'field "doc" is text that is not a JSON object'}
        - {message: 'field "doc" is a list'}
        - {message: 'field "cards" is text'}

  - name: a column that was not sent stays absent, and events pass
    input:
      - {op: delete, table: t, key: [id], types: {id: integer, ssn: string}, row: {id: 1}}
      - {op: truncate, table: t}
    expect:
      records: {trash: [{op: delete, row: {id: 1}}, {op: truncate}]}

  - name: a key cannot be masked
    input: [{table: t, key: [ssn_1], row: {ssn_1: a}}]
    expect: {stops: different rows would become one}

  - name: a name in the wrong case stops the run
    input: [{table: t, row: {SSN: a}}]
    expect: {stops: but it has "SSN"}

  - name: what does not fit, or would show whole, is masked whole
    input:
      - {table: ends, row: {v: añbcé}}
      - {table: ends, row: {v: abc}}
      - {table: template, row: {v: 12-34}}
      - {table: template, row: {v: 12-345}}
      - {table: regex, row: {v: al@b.c}}
      - {table: regex, row: {v: nobody}}
      - {table: regex, row: {v: 123}}
    expect:
      records:
        trash:
          - row: {v: a••cé}
          - row: {v: •••}
          - row: {v: "**-34"}
          - row: {v: xxxxxx}
          - row: {v: xxxb.c}
          - row: {v: xxxxxx}
          - row: {v: xxx}

  - name: attributes that repeat a value are masked
    input:
      - {table: fixed, row: {v: ""}, attributes: {copy: a, other: a, jdbc.primaryKey.after.v: a}}
    expect:
      records:
        trash: [{row: {v: xxx}, attributes: {copy: xxx, other: a, jdbc.primaryKey.after.v: xxx}}]
