select
  id,
  {{ dbt.concat(['path', "'!'"]) }} as joined,
  {{ dbt.hash('path') }} as hashed,
  {{ dbt.length('path') }} as length,
  {{ dbt.position("'/'", 'path') }} as slash,
  {{ dbt.replace('path', "'/'", "'-'") }} as replaced,
  {{ dbt.right('path', 3) }} as tail,
  {{ dbt.split_part('path', "'/'", 2) }} as second_part,
  {{ dbt.split_part('path', "'/'", -1) }} as last_part,
  {{ dbt.split_part('path', "'/'", 9) }} as no_part,
  {{ dbt.string_literal(dbt.escape_single_quotes("it's")) }} as literal,
  {{ dbt.equals('path', 'null') }} as is_missing
from {{ source('raw', 'spans') }}
