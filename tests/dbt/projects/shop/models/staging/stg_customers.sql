select id as customer_id, {{ ledger.label('town') }} as town from {{ source('store', 'customers') }}
