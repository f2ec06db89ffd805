tests:
  - name: numbers and words are both codes, and conflicts converge
    redeliver: true
    input:
      - {key: [ID], row: {ID: 1, V: a}, attributes: {oracle.cdc.operation: "1", oracle.cdc.table: T}}
      - {key: [ID], row: {ID: 2, V: b}, attributes: {oracle.cdc.operation: INSERT, oracle.cdc.table: T}}
      - {key: [ID], row: {ID: 1, V: c}, attributes: {oracle.cdc.operation: "25", oracle.cdc.table: T}}
      - {key: [ID], row: {ID: 3, V: d}, attributes: {oracle.cdc.operation: UPDATE, oracle.cdc.table: T}}
      - {key: [ID], row: {ID: 2}, attributes: {oracle.cdc.operation: DELETE, oracle.cdc.table: T}}
      - {key: [ID], row: {ID: 4}, attributes: {oracle.cdc.operation: DDL, oracle.cdc.table: T}}
    expect:
      tables:
        T: [{ID: 1, V: c}, {ID: 3, V: d}]
      errors:
        - {code: unsupported_operation}
