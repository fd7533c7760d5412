-- The contract puts these columns in another order.
select amount, customer_id, order_id from {{ ref('orders') }}
