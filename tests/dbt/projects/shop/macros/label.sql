{# Wins over the package's own, by the search order. #}
{% macro default__label(column) %}upper({{ column }}){% endmacro %}
