# Copies a MongoDB database to another server, and then follows it. Each document arrives with the
# same bytes. Indexes are not copied, so make them on the target yourself.
origin:
  type: mongodb_cdc
  url: ${MONGODB_URL}
  exclude_tables: ["*_scratch"]
destinations:
  - id: replica
    type: mongodb
    url: ${REPLICA_URL}
