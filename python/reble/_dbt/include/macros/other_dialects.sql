{# dbt's defaults are Snowflake's SQL. These are the common ones that a dialect has otherwise. #}

{% macro bigquery__type_string() -%} string {%- endmacro %}
{% macro bigquery__type_int() -%} int64 {%- endmacro %}
{% macro bigquery__type_bigint() -%} int64 {%- endmacro %}
{% macro bigquery__type_float() -%} float64 {%- endmacro %}
{% macro bigquery__type_numeric() -%} numeric {%- endmacro %}
{% macro bigquery__type_boolean() -%} bool {%- endmacro %}
{% macro bigquery__except() -%} except distinct {%- endmacro %}
{% macro bigquery__intersect() -%} intersect distinct {%- endmacro %}
{% macro bigquery__bool_or(expression) -%} logical_or({{ expression }}) {%- endmacro %}
{% macro bigquery__hash(field) -%} to_hex(md5(cast({{ field }} as string))) {%- endmacro %}
{% macro bigquery__safe_cast(field, type) -%} safe_cast({{ field }} as {{ type }}) {%- endmacro %}

{% macro bigquery__escape_single_quotes(expression) -%}
  {{ expression | replace("'", "\\'") }}
{%- endmacro %}

{% macro bigquery__date_trunc(datepart, date) -%}
  timestamp_trunc(cast({{ date }} as timestamp), {{ datepart }})
{%- endmacro %}

{% macro bigquery__dateadd(datepart, interval, from_date_or_timestamp) -%}
  datetime_add(cast({{ from_date_or_timestamp }} as datetime), interval {{ interval }} {{ datepart }})
{%- endmacro %}

{% macro bigquery__datediff(first_date, second_date, datepart) -%}
  {%- set kind = 'date' if datepart | lower in ('week', 'month', 'quarter', 'year') else 'datetime' -%}
  {{ kind }}_diff(
    cast(cast({{ second_date }} as datetime) as {{ kind }}),
    cast(cast({{ first_date }} as datetime) as {{ kind }}), {{ datepart }})
{%- endmacro %}

{% macro bigquery__split_part(string_text, delimiter_text, part_number) -%}
  {%- set parts = 'split(' ~ string_text ~ ', ' ~ delimiter_text ~ ')' -%}
  {{ parts }}[safe_offset({{ part_number - 1 if part_number >= 0 else 'array_length(' ~ parts ~ ') - ' ~ -part_number }})]
{%- endmacro %}

{% macro spark__type_string() -%} string {%- endmacro %}
{% macro spark__safe_cast(field, type) -%} try_cast({{ field }} as {{ type }}) {%- endmacro %}
{% macro spark__concat(fields) -%} concat({{ fields | join(', ') }}) {%- endmacro %}

{% macro spark__escape_single_quotes(expression) -%}
  {{ expression | replace("'", "\\'") }}
{%- endmacro %}

{# Spark's own function counts whole units, where dbt counts the boundaries that are passed. #}
{% macro spark__datediff(first_date, second_date, datepart) -%}
  {%- set ends = [] -%}
  {%- for value in (first_date, second_date) -%}
    {%- set time = 'cast(' ~ value ~ ' as timestamp)' ~ (' + interval 1 day' if datepart == 'week' else '') -%}
    {%- do ends.append("date_trunc('" ~ datepart ~ "', " ~ time ~ ")") -%}
  {%- endfor -%}
  datediff({{ datepart }}, {{ ends | join(', ') }})
{%- endmacro %}

{# dbt gives NULL for a part that is not there, and Spark's own function an empty text. #}
{% macro spark__split_part(string_text, delimiter_text, part_number) -%}
  case when length({{ string_text }}) - length(replace({{ string_text }}, {{ delimiter_text }}, ''))
      >= (abs({{ part_number }}) - 1) * length({{ delimiter_text }})
    then split_part({{ string_text }}, {{ delimiter_text }}, {{ part_number }}) end
{%- endmacro %}

{% macro postgres__dateadd(datepart, interval, from_date_or_timestamp) -%}
  ({{ from_date_or_timestamp }} + ({{ interval }}) * interval '1 {{ datepart }}')
{%- endmacro %}

{# Snowflake's try_cast takes only text. #}
{% macro snowflake__safe_cast(field, type) -%}
  {%- set is_whole = (type | upper).startswith(('ARRAY', 'OBJECT', 'VARIANT')) -%}
  {{ 'cast' if is_whole else 'try_cast' }}({{ "'" ~ field ~ "'" if field is number else field }} as {{ type }})
{%- endmacro %}

{% macro snowflake__bool_or(expression) -%} boolor_agg({{ expression }}) {%- endmacro %}
