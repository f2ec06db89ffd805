tests:
  - name: only a draft goes
    given:
      documents:
        Orders/1: {Id: 1, Status: paid}
        Orders/2: {Id: 2, Status: draft}
    input:
      - {op: delete, table: orders, key: [id], row: {id: 1}}
      - {op: delete, table: orders, row: {id: 2}}
    expect:
      documents:
        Orders/1: {Id: 1, Status: paid, Archived: true}
        Orders/2: null
