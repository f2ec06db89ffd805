# Makes plain rows of binary-log records in StreamSets' layout, with processors alone. That suits any
# destination; for a SQL one, `change_log_format: mysql_binlog` does it in a line, and follows
# changes of key too. Here a column that the source adds is null in older rows until `weir snapshot`.
origin:
  type: mysql_binlog
  url: ${MYSQL_URL:-mysql://weir@127.0.0.1/shop}
  tables: [orders]
  record_layout: streamsets
processors:
  # A delete has its row in /OldData, and the other operations in /Data.
  - type: field_remover
    when: ${record:exists('/Data')}
    fields: [/OldData]
  - type: field_remover
    fields: [/Type, /Database, /Table, /ServerId, /Timestamp, /Offset, /BinLogFilename, /BinLogPosition, /GTID, /SeqNo]
  - type: field_flattener
    fields: [/Data, /OldData]
    prefix: false
destinations:
  - type: kudu
    url: ${TARGET_URL}
    key: [id]
