{{ dbt.generate_series(11) }}
