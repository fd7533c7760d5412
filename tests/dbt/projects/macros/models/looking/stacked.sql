{{ stack([ref('sales'), ref('pivoted'), ref('piped')]) }}
