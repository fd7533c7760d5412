{{ config(alias='fct_orders') }}
with towns as (select * from {{ ref('stg_customers') }})
select paid.*, town, large.order_id is not null as is_large
from {{ ref('paid') }} as paid
left join {{ ref('large') }} as large using (order_id)
left join towns on towns.customer_id = paid.customer_id
