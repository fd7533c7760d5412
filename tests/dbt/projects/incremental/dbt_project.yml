name: increments
profile: increments
models:
  +materialized: incremental
