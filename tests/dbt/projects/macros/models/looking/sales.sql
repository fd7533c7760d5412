{{ config(materialized='view') }}
select *, (units * 1.5)::decimal(10, 2) as price from {{ source('raw', 'sales') }}
