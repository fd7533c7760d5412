"""SQLGlot and PySpark, as the core uses them from a process of their own."""
