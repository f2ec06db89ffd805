# Copies a customer's name into each order, as it is when the order changes. The link stays true
# whatever becomes of the customer.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  tables: [customers, orders]
destinations:
  - type: document
    url: ${TARGET_URL}
    collections:
      - name: Customers
        source_table: customers
        columns: {Name: name, Tier: tier}
      - name: Orders
        source_table: orders
        columns: {Id: id}
        linked:
          - {property: Customer, collection: Customers, join: [customer_id]}
        patch: |
          local customer = load(this.Customer) or {}
          this.CustomerName = customer.Name or weir.null
          this.CustomerTier = customer.Tier or weir.null
