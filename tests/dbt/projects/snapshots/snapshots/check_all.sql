{% snapshot check_all %}
{{ config(unique_key='id', strategy='check', check_cols='all') }}
select * exclude (updated_at) from {{ source('raw', 'plans') }}
{% endsnapshot %}
