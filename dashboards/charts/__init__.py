"""Altair charts, as plain functions of a data frame. In a layered chart, the first layer takes the clicks."""
