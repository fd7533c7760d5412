{{ config(pre_hook="set TimeZone = 'Asia/Tokyo'") }}
select order_id, placed_at::date as day, hour(placed_at) as hour from {{ ref('stg_orders') }}
