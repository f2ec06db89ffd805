tests:
  - name: columns are joined, translated and converted
    input:
      - op: insert
        table: people
        key: [id]
        row: {id: 1, first_name: Ada, last_name: King, is_active: true, created_unix: 1700000000}
      - op: insert
        table: people
        row: {id: 2, first_name: null, last_name: Wu, is_active: null, created_unix: 0}
    redeliver: true
    expect:
      documents:
        People/1: {Id: 1, FullName: Ada King, Status: Active, CreatedAt: "2023-11-14T22:13:20Z"}
        People/2: {Id: 2, FullName: Wu, Status: Inactive, CreatedAt: "1970-01-01T00:00:00Z"}
