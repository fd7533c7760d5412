select * from {{ ref('payments') }} where status::integer > 0
