select id, {{ dbt.date(2024, 2, 29) }} as leap_day
{%- for part in ['year', 'quarter', 'month', 'week'] %},
  {{ dbt.date_trunc(part, 'opened') }} as {{ part }}_start,
  {{ dbt.last_day('opened', part) }} as {{ part }}_end
{%- endfor %}
from {{ source('raw', 'spans') }}
