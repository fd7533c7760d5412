{{ config(materialized='ephemeral') }}
-- Which of two rows a merge takes for one key is not defined.
select * from {{ source('raw', 'changes') }}
qualify row_number() over (partition by id order by amount desc) = 1
