select count(*) as orders, '{{ run_started_at }}'::timestamptz as built_at, '{{ invocation_id }}' as run
from {{ ref('orders') }}
