{% macro generate_schema_name(custom, node) -%}
  {%- if custom is none -%} {{ target.schema }}
  {%- else -%} {{ target.name }}_{{ custom }}
  {%- endif -%}
{%- endmacro %}
