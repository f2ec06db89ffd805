origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - type: table_renamer
    rename:
      people: staff
      hr.notes: hr_notes
      orders_0: first
      'orders_\d+': orders
      'lines_\d+': lines
      'fixed_\d+': fixed
      'old_(.*)|(none)': archive.$1$2
      '(eu|us)\.(.*)': public.$2_$1
    schemas: {'tenant_\d+': "", hr: people}
destinations:
  - {id: plain, type: sql, url: "${A}", when: "${meta.table != 'lines' && meta.table != 'fixed'}"}
  - {id: scoped, type: sql, url: "${B}", tables: [lines], scope: {shard: "${meta.source_table}"}}
  - {id: blind, type: sql, url: "${C}", tables: [fixed], scope: {shard: "${meta.table}", site: a}}
