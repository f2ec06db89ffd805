tests:
  - name: the total follows inserts, updates and deletes
    input:
      - {op: insert, table: invoices, key: [id], row: {id: 1}}
      - {op: insert, table: invoice_lines, row: {invoice_id: 1, line_id: 1, amount: 0.1}}
      - {op: insert, table: invoice_lines, row: {invoice_id: 1, line_id: 2, amount: 5}}
      - {op: insert, table: invoice_lines, row: {invoice_id: 1, line_id: 3, amount: 9}}
      - {op: update, table: invoice_lines, row: {invoice_id: 1, line_id: 2, amount: 0.2}}
      - {op: delete, table: invoice_lines, row: {invoice_id: 1, line_id: 3}}
    redeliver: true
    expect:
      documents:
        Invoices/1:
          Id: 1
          Lines: [{LineId: 1, Amount: 0.1}, {LineId: 2, Amount: 0.2}]
          RunningTotal: 0.3

  - name: a line that moves takes its amount along
    given:
      documents:
        Invoices/1: {Id: 1, Lines: [{LineId: 1, Amount: 4}], RunningTotal: 4}
        Invoices/2: {Id: 2, Lines: []}
    input:
      - op: update
        table: invoice_lines
        row: {invoice_id: 2, line_id: 1, amount: 6}
        old: {invoice_id: 1, line_id: 1, amount: 4}
    expect:
      documents:
        Invoices:
          - {Id: 1, Lines: [], RunningTotal: 0}
          - {Id: 2, Lines: [{LineId: 1, Amount: 6}], RunningTotal: 6}
