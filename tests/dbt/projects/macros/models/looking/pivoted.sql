select count(*) as sales
{%- for colour in values_of(ref('sales'), 'colour') %},
  sum(case when colour = '{{ colour }}' then units else 0 end) as {{ colour }}
{%- endfor %}
from {{ ref('sales') }}
