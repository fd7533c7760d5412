select id as order_id, customer_id, {{ ledger.from_cents('cents') }} as amount, placed_at
from {{ source('store', 'orders') }}
