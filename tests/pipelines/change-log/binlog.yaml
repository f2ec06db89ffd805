origin: {type: file, path: "-", format: jsonl}
destinations:
  - {id: plain, type: jdbc_producer, url: "sqlite:a.db", change_log_format: mysql_binlog, key: [id], tables: [orders]}
  - id: mapped
    type: kudu
    url: sqlite:b.db
    change_log_format: mysql_binlog
    tables: [people]
    table: ${record:value('/Table')}_copy
    schema: ""
    key: [person]
    columns: {person: /Data/id, city: /Data/address/city, kind: /Type, was: /OldData/name}
