tests:
  - name: the row and the old row are each looked up
    given: &given
      tables:
        teams: [{code: 1, title: Ops, floor: 1}, {code: 2, title: Dev, floor: 2}, {code: 2, title: QA, floor: 3}]
        prices: [{sku: a, price: 5, unit: kg}]
    input:
      - {op: update, table: people, key: [id], row: {id: 1, team: 2}, old: {id: 1, team: 1}}
      - {op: update, table: people, key: [id], row: {id: 2, team: 1}, old: {id: 1}}
    expect:
      records:
        team:
          - {row: {id: 1, team: 2, team_title: Dev, floor: 2}, old: {id: 1, team: 1, team_title: Ops, floor: 1}}
          - {row: {id: 2, team: 1, team_title: Ops, floor: 1}, old: {id: 1}}

  - name: a delete and a truncate pass, and an update that lacks the column is an error
    given: *given
    input:
      - {op: delete, table: people, key: [id], row: {id: 1}}
      - {op: delete, table: people, key: [id], row: {id: 2, team: 1}}
      - {op: truncate, table: people}
      - {op: update, table: people, key: [id], row: {id: 3}}
    expect:
      records:
        team:
          - {op: delete, row: {id: 1}}
          - {op: delete, row: {id: 2, team: 1, team_title: Ops, floor: 1}}
          - {op: truncate}
      errors:
        - {stage: team, code: unsent_column}

  - name: with no row, a record passes as it is or gets the defaults
    given: *given
    input:
      - {op: insert, table: people, row: {id: 1, team: 9}}
      - {op: insert, table: orders, row: {sku: a}}
      - {op: insert, table: orders, row: {sku: b}}
    expect:
      records:
        price:
          - {row: {id: 1, team: 9}}
          - {row: {sku: a, price: 5, unit: kg}}
          - {row: {sku: b, price: 0, unit: null}}

  - name: each record of a split has its own old row
    parameters: {on_multiple: split}
    given: *given
    input:
      - {op: update, table: people, row: {id: 1, team: 2}, old: {id: 1, team: 2}}
    expect:
      records:
        team:
          - {row: {team_title: Dev, ...}, old: {team_title: Dev, ...}}
          - {row: {team_title: QA, ...}, old: {team_title: QA, ...}}
