origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - {id: size, type: stream_selector, lanes: {large: "${row.qty > 9}", odd: "${row.id % 2 == 1}"}}
destinations:
  - {id: large, type: kudu, url: "${LARGE_URL}", input: size.large}
  - {type: trash, input: size.odd}
