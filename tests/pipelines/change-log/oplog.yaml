origin: {type: file, path: "-", format: jsonl}
destinations:
  - type: jdbc_producer
    url: sqlite:a.db
    change_log_format: mongodb_oplog
    columns: {id: /o/_id, owner: /o/owner_id, city: /o/address/city, second: "/o/tags[1]"}
