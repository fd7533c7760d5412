{% macro label(column) %}{{ return(adapter.dispatch('label', 'ledger')(column)) }}{% endmacro %}

{% macro default__label(column) %}lower({{ column }}){% endmacro %}
