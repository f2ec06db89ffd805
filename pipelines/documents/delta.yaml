# Keeps a running total by adding what each change makes of a line. weir.decimal keeps the cents
# exact, as floats would not.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  tables: [invoices, invoice_lines]
destinations:
  - type: document
    url: ${TARGET_URL}
    collections:
      - name: Invoices
        source_table: invoices
        columns: {Id: id}
        embedded:
          - source_table: invoice_lines
            property: Lines
            key: [line_id]
            join: [invoice_id]
            columns: {LineId: line_id, Amount: amount}
            patch: |
              local before = old and old.Amount or 0
              this.RunningTotal = weir.decimal(this.RunningTotal or 0) + (row.amount or 0) - before
            on_delete:
              patch: this.RunningTotal = weir.decimal(this.RunningTotal) - (old.Amount or 0)
