{% set listing %}
  (select table_name from information_schema.tables
   where table_schema = 'raw' and table_name like 'shard%')
{% endset %}
{% for name in values_of(listing, 'table_name') %}
select '{{ name }}' as shard, id from {{ api.Relation.create(schema='raw', identifier=name) }}
{{ 'union all' if not loop.last }}
{% endfor %}
