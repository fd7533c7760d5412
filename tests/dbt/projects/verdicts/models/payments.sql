select id, account_id, status, amount from {{ source('raw', 'payments') }}
