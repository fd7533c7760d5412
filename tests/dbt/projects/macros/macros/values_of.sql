{% macro values_of(relation, column) %}
  {% if not execute %}{{ return([]) }}{% endif %}
  {% set found = run_query('select distinct ' ~ column ~ ' from ' ~ relation ~ ' order by 1') %}
  {{ return(found.columns[0].values()) }}
{% endmacro %}
