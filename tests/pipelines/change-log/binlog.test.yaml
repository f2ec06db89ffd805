tests:
  - name: /Type, /Database and /Table say what to do and where
    input:
      - row: {Type: INSERT, Database: shop, Table: orders, ServerId: 1, Data: {id: 1, qty: 1, Type: a}}
      - row: {Type: INSERT, Database: shop, Table: orders, Data: {id: 2, qty: 1, Type: b}}
      - row: {Type: UPDATE, Database: shop, Table: orders, Data: {id: 3, qty: 5}, OldData: {id: 1}}
      - row: {Type: DELETE, Database: shop, Table: orders, OldData: {id: 2, qty: 1, Type: b}}
    expect:
      tables:
        shop.orders: [{id: 3, qty: 5, Type: a}]

  - name: the record's own code and table come first, and conflicts converge
    redeliver: true
    input:
      - {table: orders, row: {Type: INSERT, Table: other, Data: {id: 1, qty: 1}}}
      - {table: orders, row: {Type: INSERT, Table: other, Data: {id: 2, qty: 1}}}
      - table: orders
        row: {Type: UPDATE, Data: {id: 9}, OldData: {id: 2}}
        attributes: {sdc.operation.type: "2"}
    expect:
      tables:
        orders: [{id: 1, qty: 1}]

  - name: a field that a processor put beside /Data is a column
    input:
      - {table: orders, row: {Type: INSERT, Data: {id: 1}, tenant: eu}}
    expect:
      tables:
        orders: [{id: 1, tenant: eu}]

  - name: mappings and expressions name the fields as they arrive, also in a delete
    input:
      - row: {Type: INSERT, Table: people, Data: {id: 1, name: Al, Type: x, address: {city: Oslo}}}
      - row: {Type: INSERT, Table: people, Data: {id: 2, name: Bo}}
      - row: {Type: UPDATE, Table: people, Data: {id: 1, name: Ali}, OldData: {id: 1, name: Al}}
      - row: {Type: DELETE, Table: people, OldData: {id: 2, name: Bo}}
    expect:
      tables:
        people_copy: [{person: 1, name: Ali, Type: x, city: Oslo, kind: UPDATE, was: Al}]

  - name: an error record keeps its envelope
    input:
      - {table: orders, row: {id: 1}}
      - {table: orders, row: {Type: INSERT, Data: 7}}
      - {table: orders, row: {Type: ALTER, Data: {id: 1}}}
      - {table: orders, row: {Type: INSERT, Data: {id: 1}}}
      - {table: orders, row: {Type: UPDATE, Data: {qty: 1}}}
    expect:
      errors:
        - {code: change_log_format, message: no /Data or /OldData}
        - {code: change_log_format, message: is not a map}
        - {code: unsupported_operation, message: ALTER}
        - {code: missing_key, row: {Type: UPDATE, Data: {qty: 1}}}

  - name: a truncate passes
    input:
      - {table: orders, row: {Type: INSERT, Data: {id: 1}}}
      - {op: truncate, table: orders}
      - {table: orders, row: {Type: INSERT, Data: {id: 2}}}
    expect:
      tables:
        orders: [{id: 2}]
