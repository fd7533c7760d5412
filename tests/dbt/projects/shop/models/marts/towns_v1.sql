select town, count(*) as orders from {{ ref('orders') }} group by town
