{{ config(on_schema_change='ignore') }}
select * from {{ source('raw', 'growing') }}
