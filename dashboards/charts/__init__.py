"""Altair charts, as plain functions of a data frame."""
