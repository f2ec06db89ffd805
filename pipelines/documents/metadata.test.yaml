tests:
  - name: a time sets the expiry, and NULL takes it off
    input:
      - {op: insert, table: offers, key: [id], row: {id: 1, expires_at: "2091-06-01 12:00:00+02"}}
      - {op: insert, table: offers, row: {id: 2, expires_at: "2091-06-01"}}
      - {op: update, table: offers, row: {id: 2, expires_at: null}}
    expect:
      documents:
        Offers/1:
          Id: 1
          "@metadata": {"@expires": "2091-06-01T10:00:00.0000000Z", SourceTable: offers}
        Offers/2:
          Id: 2
          "@metadata": {SourceTable: offers}
