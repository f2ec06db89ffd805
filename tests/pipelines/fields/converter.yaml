origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - type: field_converter
    id: plain
    tables: [t]
    fields:
      /i*: integer
      /id: string
      /real: double
      /dec: decimal
      /ok: boolean
      /day: date
      /at: zoned_timestamp
      /raw: bytes
      /text: string
      /doc: json
      /m: map
      /m/l[*]: LONG
  - type: field_converter
    id: round
    tables: [round]
    fields: {/i: integer, /dec: decimal, /text: string}
    scale: 2
    rounding: half_even
    decimal_separator: comma
  - type: field_converter
    id: times
    tables: [times]
    fields: {/at: zoned_timestamp, /local: timestamp, /text: string, /i: integer}
    date_format: dd.MM.yyyy HH:mm
    zone: Europe/Berlin
    epoch_unit: seconds
  - {type: field_converter, id: typed, tables: [typed], types: {integer: string, boolean: integer}}
destinations:
  - {type: trash}
