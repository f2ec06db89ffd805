tests:
  - name: a field that two paths match is hashed once, and with a key by HMAC
    input:
      - {table: t, row: {email: a@b.c}}
      - {table: hmac, row: {v: a@b.c}}
    expect:
      records:
        sql:
          - row: {email: d648b243a3e817eaa3309e00e183483f2867baadf522099f0c2121770536b25a}
          - row: {v: 7bd3c0dec9d51f6ae545693e269e835988d8bf8aaa24f9375fa9774d6abc6dc2}

  - name: a hashed key still finds its row
    input:
      - {op: insert, table: md5, key: [id], row: {id: 1}}
      - {op: insert, table: md5, key: [id], row: {id: 2}}
      - {op: update, table: md5, key: [id], row: {id: 3}, old: {id: 1}}
      - {op: delete, table: md5, key: [id], row: {id: 2}}
    expect:
      tables: {md5: [{id: eccbc87e4b5ce2fe28308fd9f2a7baf3}]}

  - name: a value's spelling does not change its hash
    input:
      - table: md5
        types: {a: decimal, b: double, d: zoned_timestamp, e: bytes, f: timestamp, g: decimal}
        row:
          a: "12.50"
          b: 1.25e1
          c: "12.5"
          d: 2024-03-01T12:00:00.500+02:00
          e: YWJj
          f: 2024-03-01T12:00:00
          g: "100.0"
          h: null
    expect:
      records:
        short:
          - row:
              a: cf3e481a44141cabd4e9d46cfbb1f899
              b: cf3e481a44141cabd4e9d46cfbb1f899
              c: cf3e481a44141cabd4e9d46cfbb1f899
              d: 60e08004d8a755ddb192e4b227890177
              e: 900150983cd24fb0d6963f7d28e17f72
              f: ba372843ec5da240f23208da0466e074
              g: f899139df5e1059396431415e770c6dd
              h: null

  - name: one field into another gets the hash that it would get in place
    input: [{table: one, row: {v: a}}]
    expect:
      records:
        one:
          - row: {v: a, h: 0cc175b9c0f1b6a831c399e269772661}
            attributes: {h: 0cc175b9c0f1b6a831c399e269772661}

  - name: fields are hashed together whatever their order, and only if all were sent
    input:
      - {op: insert, table: two, key: [id], row: {id: 1, a: x, b: yz}}
      - {op: insert, table: two, key: [id], row: {b: yz, a: x, id: 2}}
      - {op: insert, table: two, key: [id], row: {id: 3, a: xy, b: z}}
      - {op: update, table: two, key: [id], row: {id: 1}}
      - {op: update, table: two, key: [id], row: {id: 1, a: q}}
    expect:
      tables:
        two:
          - {id: 1, a: x, b: yz, h: cb29881273d14ca0393efc208b8dcf46}
          - {id: 2, a: x, b: yz, h: cb29881273d14ca0393efc208b8dcf46}
          - {id: 3, a: xy, b: z, h: 30f6dea6264e5c9168a4f43fc38919d4}
      errors: [{code: unsent_column, message: '"b"'}]
