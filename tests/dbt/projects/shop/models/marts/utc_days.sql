-- It runs after the hook of local_days, which must not reach it.
select order_id, placed_at::date as day, local_days.day as local_day
from {{ ref('stg_orders') }} join {{ ref('local_days') }} using (order_id)
