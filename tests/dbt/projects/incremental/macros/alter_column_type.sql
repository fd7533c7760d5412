{# dbt's own adds, fills, drops and renames a column, which DuckDB cannot commit at once. #}
{% macro duckdb__alter_column_type(relation, column_name, new_column_type) %}
  {% do run_query('alter table ' ~ relation ~ ' alter ' ~ adapter.quote(column_name) ~ ' type ' ~ new_column_type) %}
{% endmacro %}
