{{ config(enabled=var('switch_on', false)) }}
select count(*) as customers from {{ ref('stg_customers') }}
