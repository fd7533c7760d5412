select old.town, old.orders, latest.amount, currency
from {{ ref('towns', v=1) }} as old
join {{ ref('towns') }} as latest using (town)
cross join {{ ref('ledger', 'currency') }}
