tests:
  - name: a renamed key is still the key, and what is written or removed leaves the old row
    input:
      - {op: insert, table: rename, key: [emp_id], row: {emp_id: 1, body: x, ssn: s, n: 1}}
      - {op: update, table: rename, row: {emp_id: 1, ssn: t, n: 2}, old: {emp_id: 1, ssn: s, n: 1}}
      - {op: update, table: rename, row: {emp_id: 2, ssn: t, n: 2}, old: {emp_id: 1}}
    expect:
      tables:
        rename: [{employee_id: 2, text: x, n: 2, region: eu}]
      records:
        lua:
          - {key: [employee_id], row: {employee_id: 1, text: x, n: 1, region: eu}}
          - {op: update, row: {employee_id: 1, n: 2, region: eu}, old: {n: 1}}
          - {op: update, row: {employee_id: 2, n: 2, region: eu}, old: {employee_id: 1}}

  - name: a moved value keeps its digits
    input:
      - {table: moves, row: {price: 12.50, a: 1.0, b: 1.00, huge: 0.12345678901234567890, none: null}}
    expect:
      records:
        lua:
          - row:
              {price: "12.50", copy: "12.50", a: "1.00", b: "1.0", huge: "0.12345678901234567890",
               none: null, kinds: [number, decimal, "null", nil]}

  - name: nested maps and lists can be edited
    input:
      - table: nested
        row: {address: {city: oslo, zip: 1, at: 1.50}, prices: [1.10, 2.20], lines: [{n: 1}]}
    expect:
      records:
        lua:
          - row:
              {address: {city: OSLO, at: "1.50"}, prices: ["2.20"], lines: [{n: 0}, {n: 2}],
               empty: [], later: {x: 1}}

  - name: pairs gives the fields in order, and the key follows them into a new table
    input:
      - {op: insert, table: pairs, key: [ID], row: {ID: 1, Price: 2.50, Note: null}}
    expect:
      records:
        lua: [{key: [id], row: {id: 1, price: "2.50", note: null, names: ID Price Note}}]

  - name: a new table may move a column that was not sent
    input:
      - {op: insert, table: fresh, key: [id], row: {id: 1, body: x, n: 1, ssn: s}}
      - {op: update, table: fresh, row: {id: 1, n: 2, ssn: s}}
    expect:
      tables:
        fresh: [{id: 1, text: x, total: 4}]

  - name: nothing stands in for a column that was not sent
    input:
      - {op: insert, table: careless, key: [id], row: {id: 1, how: or, body: x}}
      - {op: update, table: careless, row: {id: 1, how: or}}
      - {op: update, table: careless, row: {id: 1, how: coalesce}}
      - {op: update, table: careless, row: {id: 1, how: other}}
      - {op: update, table: careless, row: {id: 1, how: table}}
      - {op: update, table: careless, row: {id: 1, how: drop}}
      - {op: update, table: careless, row: {id: 1, how: pcall}}
      - {op: update, table: careless, row: {id: 1, how: never read}}
    expect:
      tables:
        careless: [{id: 1, how: never read, body: x}]
      errors:
        - {code: unsent_column, message: "script.lua:46:"}
        - {code: unsent_column, message: 'before it set "body"'}
        - {code: unsent_column, message: 'before it set "text"'}
        - {code: unsent_column, message: 'before it set "size"'}
        - {code: unsent_column, message: before it dropped the record}
        - {code: unsent_column, message: "script.lua:51:"}

  - name: a script may test for such a column, and a delete reads it as nil
    input:
      - {op: insert, table: careful, key: [id], row: {id: 1, body: xy}}
      - {op: update, table: careful, row: {id: 1}}
      - {op: insert, table: careless, key: [id], row: {id: 1, how: or, body: x}}
      - {op: delete, table: careless, row: {id: 1, how: or}}
    expect:
      tables:
        careful: [{id: 1, body: xy, size: 2, twice: 2, first: x}]
        careless: []

  - name: a change of key stays, moves, leaves and comes back
    input:
      - {op: insert, table: route, key: [id], row: {id: 1, body: a}}
      - {op: insert, table: route, row: {id: 2, body: b}}
      - {op: insert, table: route, row: {id: 3, body: c}}
      - {op: update, table: route, row: {id: 4}, old: {id: 1}}
      - {op: update, table: route, row: {id: 12}, old: {id: 2, body: b}}
      - {op: update, table: route, row: {id: 103, body: c}, old: {id: 3}}
      - {op: update, table: route, row: {id: 13, body: d}, old: {id: 103}}
      - {op: update, table: route, row: {id: 14}, old: {id: 4}}
    expect:
      tables:
        low: [{id: 4, body: a}]
        high: [{id: 12, body: b}, {id: 13, body: d}]
      errors:
        - {code: unsent_column, message: makes a new row in table "public.high"}

  - name: a key that the script works out may change
    input:
      - {op: insert, table: slug, key: [id], row: {id: 1, name: A}}
      - {op: update, table: slug, row: {id: 1, name: B}, old: {id: 1, name: A}}
    expect:
      tables:
        slug: [{id: 1, name: B, slug: b}]

  - name: a delete becomes an update, and a truncate is dropped or passes
    input:
      - {op: insert, table: soft, key: [id], row: {id: 1, n: 1}}
      - {op: delete, table: soft, row: {id: 1}}
      - {op: truncate, table: soft}
      - {op: insert, table: careful, key: [id], row: {id: 1, body: x}}
      - {op: truncate, table: careful}
    expect:
      tables:
        soft: [{id: 1, n: 1, gone: true}]
        careful: []

  - name: meta is read and written
    input:
      - {op: update, table: meta, key: [id], row: {id: 1, n: 2}, old: {id: 1, n: 1}, attributes: {tag: t}}
    expect:
      records:
        lua:
          - {op: upsert, schema: archive, key: [id, n], row: {id: 1, n: 2, was: 1, tag: t}, attributes: {n: "5"}}

  - name: emitted records come first, and none comes from a call that fails
    input:
      - {op: upsert, table: emit, key: [id], row: {id: 1, lane: audit}}
      - {op: upsert, table: emit, row: {id: 2, lane: other}}
    expect:
      records:
        lua.default:
          - {table: parts, op: upsert, key: [id, part], row: {id: 1, lane: audit, part: 1}}
          - {table: parts, row: {id: 1, lane: audit, part: 2}}
          - {table: emit, row: {id: 1, lane: audit}}
        lua.audit: [{op: insert, row: {what: seen}}]
      errors:
        - {code: script_error, message: no lane "other"}

  - name: JSON, decimals and times
    input:
      - table: module
        row: {doc: '{"z": 1.50, "a": []}', price: 0.1, huge: 99999999999999999999, at: "2024-01-31T23:00:00Z"}
    expect:
      tables:
        module:
          - {doc: {z: "1.50", a: [], b: null}, total: "0.305", share: "0.3333", half: "0.5",
             cents: "2.68", next: 100000000000000000000, more: true, day: "2024-02-01",
             epoch: 1706742000, later: "2024-01-31 23:01:30.5+00:00", shown: 31 Jan 2024,
             read: "2024-12-31 00:00:00", first: false}

  - name: mistakes name their line
    input:
      - {op: insert, table: mistake, key: [id], row: {id: 1, n: null}}
      - {op: insert, table: mistake, row: {id: 2, n: 1}}
      - {op: insert, table: mistake, row: {id: 3, n: 1}}
      - {op: update, table: mistake, row: {id: 4, n: 1}, old: {id: 4}}
      - {op: insert, table: mistake, row: {id: 5, n: 1}}
      - {op: insert, table: mistake, row: {id: 6, n: 1}}
    expect:
      errors:
        - {message: "script.lua:119: attempt to perform arithmetic on a weir.null value (field 'n')"}
        - {message: 'script.lua:120: meta has no member "tabel"'}
        - {message: "script.lua:121: a string is not UTF-8"}
        - {message: "script.lua:122: this row is read-only"}
        - {message: "script.lua:143: a list cannot have gaps"}
        - {message: "a row must be a table of named fields, not a string"}

  - name: the standard functions take a long decimal as they do a short one
    input:
      - {table: numbers, row: {n: -17.375}}
      - {table: numbers, row: {n: -12345678901234567.375}}
      - {table: numbers, row: {n: -7.37500000000000000001}}
    expect:
      records:
        lua:
          - row:
              near: true
              whole: -18 -17
              rest: 17.375 -7.375 -17.375
              text: 5% -17.38|-0000000000000000017.4|-17  |  +17|-1.7e+01|-17.375
          - row:
              near: true
              whole: -12345678901234568 -12345678901234567
              rest: 12345678901234567.375 -7.375 -12345678901234567.375
              text: 5% -12345678901234567.38|-0012345678901234567.4|-12345678901234567|+12345678901234567|-1.2e+16|-12345678901234567.375
          - row:
              near: true
              whole: -8 -7
              rest: 7.37500000000000000001 -7.37500000000000000001 -7.37500000000000000001
              text: 5% -7.38|-0000000000000000007.4|-7   |   +7|-7.4e+00|-7.37500000000000000001

  - name: JSON has no members until it is decoded
    input:
      - {table: json, row: {id: 1, doc: '{"secret": "x"}'}}
      - {table: json, row: {id: 2, doc: '{"secret": "x"}'}}
    expect:
      records:
        lua: [{row: {secret: XX}}]
      errors:
        - {code: script_error, message: '"secret"; if it is JSON, read it with weir.json.decode'}
