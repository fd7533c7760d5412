{% macro column_names(relation) %}
  {{ return(adapter.get_columns_in_relation(relation) | map(attribute='name') | list) }}
{% endmacro %}

{% macro star(relation, except=[]) %}
  {{ column_names(relation) | reject('in', except) | join(', ') if execute else '*' }}
{% endmacro %}
