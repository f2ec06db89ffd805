origin: {type: file, path: "-", format: jsonl}
processors:
  - id: tee
    type: sql_tee
    url: ${CUSTOMERS_URL}
    table: customers
    key: [mail]
    default_operation: update
    unsupported_operation: discard
    on_conflict: converge
    extra_fields: ignore
    generated_columns: {id: /customer_id}
destinations:
  - {type: trash}
