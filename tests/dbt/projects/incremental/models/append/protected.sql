{{ config(incremental_strategy='append', full_refresh=false) }}
select *, {{ is_incremental() }} as was_incremental from {{ source('raw', 'changes') }}
