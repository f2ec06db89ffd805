pipeline: [rename-columns.yaml, rename-columns-lua.yaml]
tests:
  - name: rows are still found by their key
    input:
      - {op: insert, table: employees, key: [emp_id], row: {emp_id: 1, emp_name: a}}
      - {op: insert, table: employees, key: [emp_id], row: {emp_id: 2, emp_name: b}}
      - {op: update, table: employees, key: [emp_id], row: {emp_id: 3, emp_name: c}, old: {emp_id: 1}}
      - {op: delete, table: employees, key: [emp_id], row: {emp_id: 2}}
    expect:
      tables:
        employees: [{employee_id: 3, employee_name: c}]
