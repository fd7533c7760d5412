{{ config(incremental_strategy='microbatch', event_time='day', batch_size='day', begin=var('begin'), lookback=3) }}
select date_trunc('day', happened_at) as day, count(*) as events
from {{ source('raw', 'events') }}
group by 1
