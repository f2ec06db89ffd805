# Gives two columns of the employees longer names. One of them is the key.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: lua
    tables: [employees]
    script: |
      function on_record(row, meta)
        row.employee_id, row.emp_id = row.emp_id, nil
        row.employee_name, row.emp_name = row.emp_name, nil
        meta.key = {"employee_id"}
        return row
      end
destinations:
  - type: sql
    url: ${TARGET_URL}
