{% set sales = ref('sales') %}
{% for column in adapter.get_columns_in_relation(sales) %}
select '{{ column.name }}' as name, '{{ column.data_type }}' as type,
  {{ column.is_string() }} as is_string, {{ column.is_number() }} as is_number
{{ 'union all' if not loop.last }}
{% endfor %}
