-- The compiled query reads no table: only the macro does.
{% set sales = ref('sales') %}
{% call statement('largest', fetch_result=true) %}
  select max(units), max(price), max(colour) from {{ sales }}
{% endcall %}
{% set row = load_result('largest')['data'][0] if execute else [0, 0, ''] %}
select {{ row[0] }} as units, {{ row[1] }} as price, '{{ row[2] }}' as colour
