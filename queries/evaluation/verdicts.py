"""Verdicts on many comparisons at once. Among them all, a false one has a chance of at most 5%."""

from collections.abc import Sequence

from drivehouse.queries.evaluation.student import ERROR_RATE


def holm(p_values: Sequence[float | None], comparisons: int | None = None) -> list[float | None]:
    """Holm's adjusted p-values. None is no comparison. With `comparisons`, these were picked from so many."""
    known = sorted((p_value, position) for position, p_value in enumerate(p_values) if p_value is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for passed, (p_value, position) in enumerate(known):
        adjusted[position] = highest = min(1.0, max(highest, p_value * ((comparisons or len(known)) - passed)))
    return adjusted


def is_clear(p_value: float | None) -> bool:
    return p_value is not None and p_value < ERROR_RATE


def verdict(difference: float | None, p_value: float | None, *, less_is_better: bool) -> str:
    if difference is None or not is_clear(p_value):
        return "unclear"
    return "better" if (difference < 0) == less_is_better else "worse"
