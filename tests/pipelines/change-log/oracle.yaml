origin: {type: file, path: "-", format: jsonl}
destinations:
  - {type: jdbc_producer, url: "sqlite:a.db", change_log_format: oracle_cdc}
