{# The cross-database macros whose defaults give other values on DuckDB than dbt-duckdb's do. #}

{% macro duckdb__current_timestamp() -%} now() {%- endmacro %}

{% macro duckdb__any_value(expression) -%} first({{ expression }}) {%- endmacro %}

{% macro duckdb__date(year, month, day) -%}
  make_date({{ [year, month, day] | join(', ') }})
{%- endmacro %}

{% macro duckdb__dateadd(datepart, interval, from_date_or_timestamp) -%}
  ({{ from_date_or_timestamp }} + interval '1 {{ datepart }}' * cast({{ interval }} as bigint))
{%- endmacro %}

{# Weeks start on Sunday, and each start that is passed counts. #}
{% macro duckdb__datediff(first_date, second_date, datepart) -%}
  {%- set ends = [] -%}
  {%- for value in (first_date, second_date) -%}
    {%- set time = 'cast(' ~ value ~ ' as timestamp)' -%}
    {%- do ends.append("date_trunc('week', " ~ time ~ " + interval 1 day)" if datepart == 'week' else time) -%}
  {%- endfor -%}
  date_diff('{{ datepart }}', {{ ends | join(', ') }})
{%- endmacro %}

{% macro duckdb__generate_series(upper_bound) -%}
  select counted.n as generated_number from generate_series(1, {{ upper_bound }}) as counted(n)
{%- endmacro %}

{% macro duckdb__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- if limit_num -%}
    list_aggregate(list_slice(list({{ measure }} {{ order_by_clause or '' }}), 1, {{ limit_num }}), 'string_agg', {{ delimiter_text }})
  {%- else -%}
    string_agg({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }})
  {%- endif -%}
{%- endmacro %}

{% macro duckdb__split_part(string_text, delimiter_text, part_number) -%}
  list_extract(string_split({{ string_text }}, {{ delimiter_text }}), {{ part_number }})
{%- endmacro %}
