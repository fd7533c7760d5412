{{ config(incremental_strategy='append') }}
select id, batch, amount * 2 as amount from {{ source('raw', 'changes') }}
{% if is_incremental() %} where batch > (select max(batch) from {{ this }}) {% endif %}
