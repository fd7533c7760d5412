{{ config(materialized='incremental', unique_key='id') }}
select id from {{ source('raw', 'accounts') }}
{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
