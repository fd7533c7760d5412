select id, amount + {{ var('fee') }} as amount, '{{ channel() }}' as channel,
  '{{ env_var("VERDICTS_ZONE", "north") }}' as zone
from {{ ref('payments') }}
