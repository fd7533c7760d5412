{{ config(incremental_strategy='delete+insert', unique_key='id', incremental_predicates=['amount > 15']) }}
select * from {{ source('raw', 'changes') }}
