"""Readers for source formats and model submissions, and the runner that commits their tables."""
