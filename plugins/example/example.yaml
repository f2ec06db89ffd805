# weir run example.yaml --plugin-path build
origin:
  type: words
  words: [mill, race, sluice]
processors:
  - type: shout
    field: /word
destinations:
  - type: print
