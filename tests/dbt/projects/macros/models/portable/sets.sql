(select id from {{ source('raw', 'sales') }} {{ dbt.intersect() }} select id from {{ source('raw', 'spans') }})
{{ dbt.except() }} select 1
