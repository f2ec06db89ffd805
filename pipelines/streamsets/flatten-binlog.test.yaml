tests:
  - name: only the columns are left
    input:
      - {op: insert, table: orders, row: {Type: INSERT, Database: shop, Table: orders, Data: {id: 1, qty: 1}}}
      - {op: insert, table: orders, row: {Type: INSERT, Database: shop, Table: orders, Data: {id: 2, qty: 1}}}
      - {op: update, table: orders, row: {Type: UPDATE, ServerId: 1, Data: {id: 1, qty: 5}, OldData: {id: 1, qty: 1}}}
      - {op: delete, table: orders, row: {Type: DELETE, Offset: "binlog.000001:4", OldData: {id: 2, qty: 1}}}
    expect:
      tables:
        orders: [{id: 1, qty: 5}]
