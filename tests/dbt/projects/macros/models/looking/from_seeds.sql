select code, price, place from {{ ref('typed') }} left join {{ ref('piped') }} on id = small
