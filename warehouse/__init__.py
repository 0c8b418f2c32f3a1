"""Table schemas, the Parquet store, the DuckDB session, media and export."""
