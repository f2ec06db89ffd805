# Gives two columns of the employees longer names. One of them is the key.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: field_renamer
    tables: [employees]
    fields: {/emp_id: /employee_id, /emp_name: /employee_name}
destinations:
  - type: sql
    url: ${TARGET_URL}
