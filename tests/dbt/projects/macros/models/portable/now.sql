select {{ dbt.current_timestamp() }} as moment
