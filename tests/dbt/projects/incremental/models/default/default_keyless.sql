select * from {{ source('raw', 'changes') }}
