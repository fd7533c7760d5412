{{ config(incremental_strategy='merge', unique_key='id', merge_exclude_columns=['batch']) }}
select * from {{ ref('latest') }}
