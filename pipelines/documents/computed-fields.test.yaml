tests:
  - name: only the results are stored
    input:
      - op: insert
        table: products
        key: [id]
        row: {id: 1, name: rope, base_price: 19.99, tax_rate: 0.2, is_vip: true}
      - op: insert
        table: products
        row: {id: 2, name: oar, base_price: 40, tax_rate: 0.05, is_vip: false}
    expect:
      documents:
        Products/1: {Id: 1, Name: rope, FinalPrice: 23.99, Discount: 2}
        Products/2: {Id: 2, Name: oar, FinalPrice: 42, Discount: 0}

  - name: a row that the patch fails on changes nothing
    given:
      documents:
        Products/1: {Id: 1, Name: rope, FinalPrice: 12, Discount: 0}
    input:
      - op: update
        table: products
        key: [id]
        row: {id: 1, name: twine, base_price: null, tax_rate: 0.2, is_vip: false}
    expect:
      documents:
        Products/1: {Id: 1, Name: rope, FinalPrice: 12, Discount: 0}
      errors:
        - {code: script_error, message: "Products.patch:2:"}
