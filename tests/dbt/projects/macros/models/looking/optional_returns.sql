{% set returns = source('raw', 'returns') %}
{% if adapter.get_relation(returns.database, returns.schema, returns.identifier) %}
select id from {{ returns }}
{% else %}
select null::bigint as id where false
{% endif %}
