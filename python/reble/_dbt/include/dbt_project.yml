name: dbt_reble
config-version: 2
macro-paths: [macros]
