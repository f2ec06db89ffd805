# Copies a MongoDB database into PostgreSQL, and then follows it. Each collection becomes a table
# with the key _id and a column for each top-level field. Nested documents and arrays are jsonb.
origin:
  type: mongodb_cdc
  url: ${MONGODB_URL}
destinations:
  - type: sql
    url: ${POSTGRES_URL}
