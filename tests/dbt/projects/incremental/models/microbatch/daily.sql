{{ config(incremental_strategy='microbatch', event_time='happened_at', batch_size='day', begin=var('begin')) }}
select * from {{ source('raw', 'events') }}
