{{ config(on_schema_change='append_new_columns') }}
select * from {{ source('raw', 'shrinking') }}
