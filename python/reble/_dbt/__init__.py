"""Has dbt-core compile a project, and tells the core what came of it. It builds nothing."""
