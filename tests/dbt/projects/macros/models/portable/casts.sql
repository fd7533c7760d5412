select
  {{ dbt.cast('id', dbt.type_int()) }} as as_int,
  {{ dbt.cast('id', dbt.type_bigint()) }} as as_bigint,
  {{ dbt.cast('id / 3', dbt.type_float()) }} as as_float,
  {{ dbt.cast('id / 3', dbt.type_numeric()) }} as as_numeric,
  {{ dbt.cast('id', dbt.type_string()) }} as as_string,
  {{ dbt.cast('id - 1', dbt.type_boolean()) }} as as_boolean,
  {{ dbt.cast('opened::date', dbt.type_timestamp()) }} as as_timestamp,
  {{ dbt.safe_cast("'12'", api.Column.translate_type('integer')) }} as safely,
  {{ dbt.cast_bool_to_text('opened < closed') }} as as_text
from {{ source('raw', 'spans') }}
