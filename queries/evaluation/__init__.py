"""Leaderboards and comparisons, as functions of a connection. One module per kind of task."""
