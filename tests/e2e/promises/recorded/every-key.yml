# Each key of reble.yml, with a value of its type. Add to it; remove nothing.
version: 1
warehouse:
  catalog: {type: sql, name: lake, uri: "sqlite:///catalog.db", warehouse: warehouse}
  namespace: sales
  default_base: main
variables: {vat: 0.2}
lineage: {models_path: sql, macros_path: functions, dialect: duckdb, inputs: [retired], take_over: [marts.orders], allow_untested: [soundex]}
namespaces: {staging: stg}
seeds:
  path: lookups
  namespace: ref
  tables:
    countries:
      key: [code]
      description: Countries
      tags: [daily]
      columns: {code: string, name: {type: string, description: In English}}
      header_line: 1
      quotes: csv
      keep_empty_rows: false
compute_policy: {prefer: duckdb, incremental: always}
branching:
  git_sync: false
  pin_inputs: true
  tag_prefix: pin__
  ttl_days: 7
  name_sanitization: {"/": "__"}
diff:
  keys: {orders: [id]}
  on_missing_key: error
  max_rows_dumped: 10
  tolerance: 1e-9
  ignore_columns: [loaded_at]
  models: {orders: {tolerance: 0.001, ignore_columns: [note]}}
engines:
  duckdb:
    memory_limit: 1GB
    temp_directory: spill
    parallel_models: 2
    read_mode: auto
    settings: {threads: 2}
  spark:
    master: local[1]
    app_name: nightly
    scratch: scratch
    own_credentials: true
    settings: {spark.sql.shuffle.partitions: 4}
maintenance:
  revert_days: 3
  polaris: {uri: "http://127.0.0.1:9", warehouse: lake}
checks: {path: rules}
freshness: {raw_orders: {warn: 12h, error: 26h, column: ordered_on}}
tests: {path: tests}
migrations: {path: revisions, contracts_path: shapes, meta_namespace: meta}
leases: {wait_seconds: 5, ttl_seconds: 30}
state: {store: local}
profiles:
  ci:
    warehouse: {namespace: trial}
    freshness: {raw_orders: null}
