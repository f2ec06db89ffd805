# Merges the orders of all tenants' schemas into one table. `scope` puts the tenant in each row and
# in the key, and keeps a truncate to that tenant's rows.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  tables: ["tenant_*.orders"]
destinations:
  - type: sql
    url: ${TARGET_URL}
    schema: public
    scope: {tenant: "${meta.schema}"}
