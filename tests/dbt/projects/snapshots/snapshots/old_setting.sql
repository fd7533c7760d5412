{% snapshot old_setting %}
{{ config(unique_key='id', strategy='check', check_cols=['tier'], invalidate_hard_deletes=true) }}
select id, tier from {{ ref('plans') }}
{% endsnapshot %}
