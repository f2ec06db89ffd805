origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - {type: filter, keep: "${row.qty > 0}"}
destinations:
  - {type: kudu, url: "${TARGET_URL}", on_conflict: error}
