"""Macros, views, their Polars twins, and the reports computed from them."""
