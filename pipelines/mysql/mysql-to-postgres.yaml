# Copies a MySQL or MariaDB database into PostgreSQL, and then follows it. weir makes the tables.
# A value that PostgreSQL cannot hold, such as a zero date, makes its row an error record.
origin:
  type: mysql_binlog
  url: ${MYSQL_URL}
destinations:
  - type: sql
    url: ${POSTGRES_URL}
