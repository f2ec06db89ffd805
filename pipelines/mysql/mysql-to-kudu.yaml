# Follows MySQL into the embedded sink with Kudu's rules, through StreamSets' record layout. The
# destination unwraps /Data and /OldData, so no column has to be mapped. Each table needs a key;
# leave the others out with `exclude_tables`.
parameters:
  database: kudu.db
origin:
  type: mysql_binlog
  url: ${MYSQL_URL}
  record_layout: streamsets
destinations:
  - type: kudu
    url: sqlite:${database}
    change_log_format: mysql_binlog
