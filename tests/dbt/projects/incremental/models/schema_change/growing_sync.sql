{{ config(on_schema_change='sync_all_columns', unique_key='id', incremental_strategy='merge') }}
select * from {{ source('raw', 'growing') }}
