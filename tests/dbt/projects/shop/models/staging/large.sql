{{ config(materialized='ephemeral') }}
with sized as (select *, amount >= {{ var('large_order') }} as is_large from {{ ref('paid') }})
select * from sized where is_large
