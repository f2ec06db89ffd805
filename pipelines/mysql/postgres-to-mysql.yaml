# Copies PostgreSQL's schema public into the MySQL or MariaDB database of the URL, and then follows
# it. A value that MySQL cannot hold, such as NaN, makes its row an error record.
origin:
  type: postgres_cdc
  url: ${POSTGRES_URL}
  tables: ["public.*"]
destinations:
  - type: sql
    url: ${MYSQL_URL}
