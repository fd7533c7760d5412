{{ config(incremental_strategy='merge', unique_key='id', merge_update_columns=['amount']) }}
select * from {{ ref('latest') }}
