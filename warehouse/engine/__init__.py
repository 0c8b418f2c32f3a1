"""DuckDB over one snapshot: connections, table views and the sandbox."""
