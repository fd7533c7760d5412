select
  colour,
  {{ dbt.any_value('colour') }} as any_colour,
  {{ dbt.bool_or('units > 2') }} as has_many,
  {{ dbt.listagg('id::varchar', "','", 'order by id desc') }} as ids,
  {{ dbt.listagg('id::varchar', "'|'", 'order by id', 2) }} as first_ids
from {{ source('raw', 'sales') }}
group by colour
