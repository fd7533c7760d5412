select {{ star(ref('sales'), except=['units']) }} from {{ ref('sales') }}
