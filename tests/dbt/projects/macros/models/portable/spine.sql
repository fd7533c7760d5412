{{ dbt.date_spine('day', "'2024-02-25'::date", "'2024-03-03'::date") }}
