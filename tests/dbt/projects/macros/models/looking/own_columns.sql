{{ config(materialized='incremental') }}
select id, {{ column_names(this) | length }} as columns_before from {{ ref('sales') }}
{% if is_incremental() %} where id not in (select id from {{ this }}) {% endif %}
