name: toolbox
profile: toolbox
models:
  +materialized: table
seeds:
  toolbox:
    typed:
      +column_types: {code: varchar, price: "decimal(8, 3)", small: smallint, seen: timestamp}
    piped:
      +delimiter: "|"
      +schema: lookup
      +alias: pipes
