{% macro channel() %}{{ return('web') }}{% endmacro %}
