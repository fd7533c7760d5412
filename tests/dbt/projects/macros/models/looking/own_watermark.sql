{{ config(materialized='incremental') }}
{% set mark = run_query('select max(id) from ' ~ this)[0][0] if is_incremental() else 0 %}
select id, {{ mark }} as mark from {{ ref('sales') }} where id > {{ mark }}
