tests:
  - name: values take their new types, in the old row too
    input:
      - op: update
        table: t
        row: {id: 1, i1: " 12 ", i2: 3.0, i3: true, i4: "", real: "0.1", dec: "1.50", ok: "Yes"}
        old: {id: 1, i1: "7", i2: null}
      - {table: t, row: {day: 2024-02-29, at: -1500, raw: abc, text: {a: [1]}, doc: {a: 1}}}
      - {table: t, row: {m: '{"l": ["1", 2]}', doc: "[1, 2]"}}
    expect:
      records:
        trash:
          - row: {id: "1", i1: 12, i2: 3, i3: 1, i4: null, real: 0.1, dec: "1.50", ok: true}
            old: {id: "1", i1: 7, i2: null}
          - row: {day: 2024-02-29, at: 1969-12-31 23:59:58.5+00:00, raw: '\x616263', text: '{"a":[1]}', doc: {a: 1}}
          - row: {m: {l: [1, 2]}, doc: "[1, 2]"}

  - name: nothing is cut, wrapped, rounded or guessed
    input:
      - {table: t, row: {i: 12abc}}
      - {table: t, row: {i: "3.9"}}
      - {table: t, row: {i: "9223372036854775808"}}
      - {table: t, row: {dec: "1,234"}}
      - {table: t, row: {real: 9007199254740993}}
      - {table: t, row: {ok: maybe}}
      - {table: t, row: {ok: 2}}
      - {table: t, row: {day: 2023-02-29}}
      - {table: t, row: {day: 01/02/2024}}
      - {table: t, row: {doc: "{"}}
      - {table: t, row: {m: "[]"}}
      - {table: t, types: {text: bytes}, row: {text: /w==}}
    expect:
      records: {trash: []}
      errors:
        - {code: conversion, message: 'cannot convert "/i*" to integer: "12abc"'}
        - {message: 3.9 would lose digits}
        - {message: does not fit in 64 bits}
        - {message: '"1,234"'}
        - {message: more digits than a double holds}
        - {message: '"maybe" is neither'}
        - {message: 2 is neither}
        - {message: '"2023-02-29"'}
        - {message: '"01/02/2024"'}
        - {message: cannot read JSON}
        - {message: type list}
        - {message: is not UTF-8}

  - name: scale, rounding and the decimal comma
    input:
      - {table: round, row: {i: "2,5", dec: "1.234,565", text: 1.5}}
      - {table: round, row: {i: 3.5, dec: 7}}
    expect:
      records: {trash: [{row: {i: 2, dec: "1234.56", text: "1,50"}}, {row: {i: 4, dec: "7.00"}}]}

  - name: patterns and zones
    input:
      - table: times
        types: {local: zoned_timestamp, text: zoned_timestamp, i: timestamp}
        row:
          at: 01.07.2024 12:00
          local: 2024-01-01 23:30:00+00
          text: 2024-01-01 23:30:00+00
          i: 1970-01-01 01:01:00
      - {table: times, types: {i: timestamp}, row: {i: "1970-01-01 01:01:00.5"}}
    expect:
      records:
        trash:
          - row: {at: 2024-07-01 12:00:00+02:00, local: 2024-01-02 00:30:00, text: 02.01.2024 00:30, i: 60}
      errors: [{message: 60.5}]

  - name: by type, at any depth
    input: [{table: typed, row: {a: 1, b: true, m: {l: [2, x, 1.5]}}}]
    expect:
      records: {trash: [{row: {a: "1", b: 1, m: {l: ["2", x, 1.5]}}}]}
