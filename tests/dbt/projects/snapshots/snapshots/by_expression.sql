{% snapshot by_expression %}
{{ config(unique_key="region || '-' || id", strategy='timestamp', updated_at='updated_at') }}
select * from {{ ref('plans') }}
{% endsnapshot %}
