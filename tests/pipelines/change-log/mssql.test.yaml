tests:
  - name: __$operation gives the code, and no __$ column is written
    redeliver: true
    input:
      - {table: t, key: [id], row: {__$operation: 2, __$start_lsn: a1, id: 1, v: a}}
      - {table: t, key: [id], row: {__$operation: "2", __$start_lsn: a2, id: 2, v: b}}
      - {table: t, key: [id], row: {__$operation: 3, __$start_lsn: a3, id: 1, v: a}}
      - {table: t, key: [id], row: {__$operation: 4, __$start_lsn: a3, id: 1, v: c}}
      - {table: t, key: [id], row: {__$operation: 1, __$start_lsn: a4, id: 2, v: b}}
      - {table: t, key: [id], row: {__$operation: 5, __$start_lsn: a5, id: 3, v: d}}
    expect:
      tables:
        t: [{id: 1, v: c}, {id: 3, v: d}]

  - name: a before-image finds the row of a table with no key
    given:
      tables:
        t: [{a: 1, b: x}, {a: 2, b: x}]
    input:
      - {table: t, row: {__$operation: 3, __$seqval: s1, a: 1, b: x}}
      - {table: t, row: {__$operation: 4, __$seqval: s1, a: 1, b: z}}
    expect:
      tables:
        t: [{a: 1, b: z}, {a: 2, b: x}]

  - name: another update's before-image is not taken
    given:
      tables:
        t: [{id: 1, v: a}, {id: 2, v: b}]
    input:
      - {table: t, key: [id], row: {__$operation: 3, __$seqval: s1, id: 1, v: a}}
      - {table: t, key: [id], row: {__$operation: 4, __$seqval: s2, id: 2, v: c}}
    expect:
      tables:
        t: [{id: 1, v: a}, {id: 2, v: c}]

  - name: the CDC Client's attributes serve as well
    input:
      - {op: 5, key: [id], row: {id: 1, v: a}, attributes: {jdbc.__$operation: "3", jdbc.cdc.source_name: t}}
      - op: 3
        key: [id]
        row: {id: 1, v: b}
        attributes: {jdbc.__$operation: "4", jdbc.cdc.source_schema_name: dbo, jdbc.cdc.source_name: t}
    expect:
      records:
        jdbc_producer: [{op: update, table: t, row: {id: 1, v: b}, old: {id: 1, v: a}}]

  - name: another number is unsupported, and none is the default
    input:
      - {table: t, key: [id], row: {__$operation: 9, id: 1}}
      - {table: t, key: [id], row: {id: 2}}
    expect:
      tables:
        t: [{id: 2}]
      errors:
        - {code: unsupported_operation, row: {__$operation: 9, id: 1}}
