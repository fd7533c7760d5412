select * from {{ ref('balances') }} where balance < 0
