select '{{ var("currency") }}' as currency
