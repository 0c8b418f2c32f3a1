"""Writes filtered Parquet splits that cannot leak and can be rebuilt. `runner` is the way in."""
