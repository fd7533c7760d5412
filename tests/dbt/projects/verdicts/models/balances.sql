{{ config(materialized='table') }}
select account_id, sum(amount)::bigint as balance from {{ ref('settled') }} group by account_id
