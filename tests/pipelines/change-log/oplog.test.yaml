tests:
  - name: inserts, $set, $unset and deletes
    redeliver: true
    input:
      - row: {op: i, ns: db.a.b, ts: {timestamp: 1}, h: 0, v: 2, o: {_id: x, owner_id: 1, n: 1, m: 1}}
      - row: {op: i, ns: db.a.b, o: {_id: y, owner_id: 2}}
      - row: {op: u, ns: db.a.b, o2: {_id: x}, o: {$v: 1, $set: {owner_id: 7}, $unset: {m: true}}}
      - row: {op: n, ns: "", o: {msg: periodic noop}}
      - row: {op: d, ns: db.a.b, o: {_id: y}}
    expect:
      tables:
        db.a.b: [{id: x, owner: 7, n: 1}]

  - name: a whole document replaces the row
    input:
      - row: {op: i, ns: db.c, o: {_id: x, n: 1, m: 1, address: {city: Oslo}}}
      - row: {op: u, ns: db.c, o2: {_id: x}, o: {_id: x, m: 2}}
    expect:
      tables:
        db.c: [{id: x, m: 2}]

  - name: a diff reaches nested fields that have columns
    input:
      - row: {op: i, ns: db.c, o: {_id: x, n: 1, m: 1, address: {city: Oslo, zip: 1}, tags: [a, b]}}
      - row: {op: i, ns: db.c, o: {_id: y, address: {city: Bern}, tags: [a, b]}}
      - row: {op: i, ns: db.c, o: {_id: z, address: {city: Bern}, tags: [a, b]}}
      - row:
          op: u
          ns: db.c
          o2: {_id: x}
          o:
            $v: 2
            diff: {d: {m: false}, u: {n: 2}, i: {k: 3}, saddress: {u: {city: Rome}}, stags: {a: true, u1: c}}
      - row: {op: u, ns: db.c, o2: {_id: y}, o: {$v: 2, diff: {d: {address: false}, stags: {a: true, l: 1}}}}
      - row: {op: u, ns: db.c, o2: {_id: z}, o: {$set: {address.zip: 2, tags.1: d}}}
    expect:
      tables:
        db.c: [{id: x, n: 2, k: 3, city: Rome, second: c}, {id: y}, {id: z, city: Bern, second: d}]

  - name: what cannot be applied is an error record
    input:
      - row: {op: i, ns: db.c, o: {_id: x, size: {w: 1, h: 1}}}
      - row: {op: u, ns: db.c, o2: {_id: x}, o: {$set: {size.w: 2}}}
      - row: {op: u, ns: db.c, o2: {_id: x}, o: {$v: 2, diff: {ssize: {u: {h: 2}}}}}
      - row: {op: u, ns: db.c, o2: {_id: x}, o: {$inc: {n: 1}}}
      - row: {op: u, ns: db.c, o: {$set: {n: 1}}}
      - row: {op: c, ns: db.$cmd, o: {drop: c}}
    expect:
      errors:
        - {code: partial_update, message: size.w}
        - {code: partial_update, message: size.h}
        - {code: change_log_format, message: $inc}
        - {code: change_log_format, message: no /o2}
        - {code: unsupported_operation}
