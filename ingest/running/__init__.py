"""Finds sources, runs their shards, and commits them."""
