tests:
  - name: the total follows inserts, updates and deletes
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1}}
      - {op: insert, table: order_lines, row: {order_id: 1, line_id: 1, quantity: 2}}
      - {op: insert, table: order_lines, row: {order_id: 1, line_id: 2, quantity: 3}}
      - {op: insert, table: order_lines, row: {order_id: 1, line_id: 3, quantity: null}}
      - {op: update, table: order_lines, row: {order_id: 1, line_id: 2, quantity: 7}}
      - {op: delete, table: order_lines, row: {order_id: 1, line_id: 1}}
    expect:
      documents:
        Orders/1:
          Id: 1
          Lines: [{LineId: 2, Quantity: 7}, {LineId: 3, Quantity: null}]
          TotalQuantity: 7

  - name: a line that comes before its order waits in a stub
    input:
      - {op: insert, table: order_lines, row: {order_id: 1, line_id: 1, quantity: 2}}
      - {op: insert, table: order_lines, row: {order_id: 2, line_id: 1, quantity: 5}}
      - {op: insert, table: orders, key: [id], row: {id: 1}}
    expect:
      documents:
        Orders/1: {Id: 1, Lines: [{LineId: 1, Quantity: 2}], TotalQuantity: 2}
        Orders/2: {Lines: [{LineId: 1, Quantity: 5}], TotalQuantity: 5, "@metadata": {"@stub": true}}
