select
  '{{ env_var("SHOP_REGION") }}' as region,
  '{{ env_var("SHOP_UNSET", "fallback") }}' as unset,
  {{ var('large_order') }} as large_order,
  '{{ var("unset", "fallback") }}' as unset_var,
  '{{ target.name }}.{{ target.schema }}' as target,
  '{{ this.schema }}.{{ this.identifier }}' as own_name
