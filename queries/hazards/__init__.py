"""Hazard descriptions to categories: the vocabulary, the grammar, and their Polars twins."""
