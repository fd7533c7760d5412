select id
{%- for part in ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second', 'millisecond', 'microsecond'] %},
  {{ dbt.datediff('opened', 'closed', part) }} as {{ part }}s
{%- endfor %}
from {{ source('raw', 'spans') }}
