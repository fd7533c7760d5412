{{ config(severity='warn') }}
select * from {{ ref('payments') }} where status = 'open'
