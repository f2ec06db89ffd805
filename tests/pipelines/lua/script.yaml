parameters: {region: eu}
origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - type: lua
    script_file: script.lua
    lanes: [audit]
destinations:
  - {type: sql, url: "${TARGET_URL}"}
  - {type: trash, input: [lua.audit]}
