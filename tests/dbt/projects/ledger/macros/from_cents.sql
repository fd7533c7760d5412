{% macro from_cents(column) %}{{ return(adapter.dispatch('from_cents', 'ledger')(column)) }}{% endmacro %}

{% macro default__from_cents(column) %}-1{% endmacro %}

{% macro duckdb__from_cents(column) %}({{ column }} * 0.01)::decimal(12, 2){% endmacro %}
