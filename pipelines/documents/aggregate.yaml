# Counts the quantities of an order afresh whenever one of its lines comes, changes or goes. Each
# change reads all the lines, so for orders with thousands of them, see delta.yaml.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  tables: [orders, order_lines]
destinations:
  - type: document
    url: ${TARGET_URL}
    collections:
      - name: Orders
        source_table: orders
        columns: {Id: id}
        embedded:
          - source_table: order_lines
            property: Lines
            key: [line_id]
            join: [order_id]
            columns: {LineId: line_id, Quantity: quantity}
            patch: &recount |
              this.TotalQuantity = 0
              for _, line in ipairs(this.Lines) do
                this.TotalQuantity = this.TotalQuantity + (line.Quantity or 0)
              end
            on_delete:
              patch: *recount
