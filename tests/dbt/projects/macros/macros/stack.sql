{% macro stack(relations) %}
  {% set types = {} %}
  {% for relation in relations if execute %}
    {% for column in adapter.get_columns_in_relation(relation) %}
      {% do types.setdefault(column.name, column.data_type) %}
    {% endfor %}
  {% endfor %}
  {% for relation in relations if execute %}
    {% set own = column_names(relation) %}
    select '{{ relation.identifier }}' as origin
    {%- for name, type in types.items() %},
      cast({{ adapter.quote(name) if name in own else 'null' }} as {{ type }}) as {{ name }}
    {%- endfor %}
    from {{ relation }} {{ 'union all' if not loop.last }}
  {% endfor %}
{% endmacro %}
