# Stores prices that are worked out from columns, but not those columns.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  tables: [products]
destinations:
  - type: document
    url: ${TARGET_URL}
    collections:
      - name: Products
        source_table: products
        columns: {Id: id, Name: name}
        patch: |
          local base = weir.decimal(row.base_price)
          this.FinalPrice = (base + base * row.tax_rate):round(2)
          this.Discount = row.is_vip and (base / 10):round(2) or 0
