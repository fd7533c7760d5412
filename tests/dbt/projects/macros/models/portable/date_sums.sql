select id
{%- for part in ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second'] %},
  {{ dbt.dateadd(part, 1, 'opened') }} as next_{{ part }},
  {{ dbt.dateadd(part, '-id', 'opened::date') }} as earlier_{{ part }}
{%- endfor %}
from {{ source('raw', 'spans') }}
