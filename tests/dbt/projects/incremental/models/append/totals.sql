{{ config(materialized='table') }}
select batch, sum(amount) as amount from {{ ref('edited') }} group by batch
