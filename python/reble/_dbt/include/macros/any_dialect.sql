{# dbt looks for these after the dialect's own, and before its defaults. #}

{% macro reble__get_columns_in_relation(relation) %}
  {{ return(adapter.get_columns_in_relation(relation)) }}
{% endmacro %}

{% macro reble__get_columns_in_query(select_sql) %}
  {{ return(adapter.get_column_schema_from_query(select_sql) | map(attribute='name') | list) }}
{% endmacro %}

{% macro reble__current_timestamp() -%} current_timestamp {%- endmacro %}

{% macro reble__snapshot_get_time() -%} cast(current_timestamp as timestamp) {%- endmacro %}
