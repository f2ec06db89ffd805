origin: {type: file, path: in.changes}
processors:
  - {id: by_mail, type: record_deduplicator, tables: [people], fields: [/mail]}
  - {id: all, type: deduplicator, count_window: 3, when: "${meta.table != 'people'}"}
destinations:
  - {type: sql, url: "${TARGET_URL}", default_operation: insert, when: "${meta.op != null}"}
