"""The leaderboard's figures for paths in arrays, by the same metrics and rules, without a warehouse."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from drivehouse.house.base import numbers, texts
from drivehouse.ingest.parsing.blocks import LEFT_ORIGIN_M, MAX_SPEED_MPS, too_fast
from drivehouse.queries.errors import DrivehouseError, unknown_name
from drivehouse.queries.evaluation.path_columns import Padded, positions_at
from drivehouse.queries.metrics import TOLERANCE_S, Array, Forecasts, Metric, Points, default_metrics, registry

_POINTS_PER_BLOCK = 30_000  # So that the work stays in the processor's cache.


def score_arrays(
    predicted: Any,
    truth: Any,
    *,
    rate: Any,
    truth_rate: Any,
    probabilities: Any,
    past: Any,
    horizon: Any,
    k: Any,
    metric: Any,
) -> dict[str, Any]:
    rate_hz = _positive("rate", rate)
    truth_rate_hz = rate_hz if truth_rate is None else _positive("truth_rate", truth_rate)
    given_m, true_m = _paths(_array("predicted", predicted), _array("truth", truth), rate_hz, truth_rate_hz)
    own_s, times_s = np.arange(1, given_m.shape[2] + 1) / rate_hz, np.arange(1, true_m.shape[1] + 1) / truth_rate_hz
    horizon_s = times_s[-1] if horizon is None else _positive("horizon", horizon)
    _require_horizon(own_s, times_s, horizon_s, is_settled=truth_rate is not None or horizon is not None)
    given_m, weights = _ranked_modes(given_m, probabilities, k)
    velocity_mps = _velocity_mps(past, len(true_m), truth_rate_hz)
    metrics = _metrics(texts("metric", metric))

    values = {each.column: np.full(len(true_m), np.nan) for each in metrics}
    is_scored, is_answered = np.zeros(len(true_m), bool), np.zeros(len(true_m), bool)
    size = max(1, _POINTS_PER_BLOCK // (given_m.shape[1] * given_m.shape[2]))
    for start in range(0, len(true_m), size):
        block = slice(start, start + size)
        given, true = _points(given_m[block]), _points(true_m[block])
        is_answered[block] = _are_sound(given, own_s) & (weights is None or np.isfinite(weights[block]).all(axis=1))
        for rows, points, answered in _alike(true, times_s, horizon_s, is_answered[block]):
            at_s = times_s[points]
            truth_at = Points(*(each[rows][:, points] for each in true))
            if answered:
                modes = Points(given.x_m[rows], given.y_m[rows])
                forecasts = _forecasts(at_s, truth_at, own_s, modes, None if weights is None else weights[block][rows])
            else:
                modes = Points(*(each[:, None, None] * at_s for each in velocity_mps[block][rows].T))
                forecasts = _forecasts(at_s, truth_at, at_s, modes, np.ones((len(modes.x_m), 1)))
            is_scored[block][rows] = True
            for each in metrics:
                if answered or not each.skips_failures:
                    values[each.column][block][rows] = each.values(forecasts)
    if not (frames := int(is_scored.sum())):
        raise DrivehouseError(f"Nothing to score: no truth reaches {horizon_s:g} s. Name a shorter horizon=.")
    answers = int((is_scored & is_answered).sum())
    figures = {
        each.name: _figure(each, values[each.column])
        for each in metrics
        if not each.needs or (weights is not None and answers)
    }
    counts = {"k": given_m.shape[1], "invalid": frames - answers, "horizon_s": float(horizon_s)}
    return {"frames": frames, "coverage": answers / frames, **figures, **counts}


def _forecasts(times_s: Array, truth: Points, own_s: Array, modes: Points, weights: Array | None) -> Forecasts:
    paths = Padded(own_s[None], *(each.reshape(-1, len(own_s)) for each in modes))
    predicted = Points(*(each.reshape(*modes.x_m.shape[:2], -1) for each in positions_at(paths, times_s[None])))
    return Forecasts(np.broadcast_to(times_s, truth.x_m.shape), truth, predicted, weights, lambda: (own_s, modes))


def _figure(metric: Metric, values: Array) -> float | None:
    known = values[~lacks] if (lacks := np.isnan(values)).any() else values
    return float(metric.combine(known, len(known)).mean()) if len(known) else None


def _metrics(names: Sequence[str]) -> list[Metric]:
    for name in names:
        if name not in registry():
            raise unknown_name("metric", name, registry())
    return list(dict.fromkeys([*(registry()[name] for name in names), *default_metrics()]))


def _positive(name: str, value: object) -> float:
    given = numbers(name, value)
    if len(given) != 1 or not 0 < given[0] < math.inf:
        raise DrivehouseError(f"{name} must be one number above 0, not {value!r}.")
    return given[0]


def _array(name: str, value: Any) -> Array:
    try:
        array = value.filled(np.nan) if isinstance(value, np.ma.MaskedArray) else np.asarray(value)
        return (
            array
            if array.dtype.kind == "f"
            else array.astype(float, casting="unsafe" if array.dtype == object else "same_kind")
        )
    except (TypeError, ValueError, RuntimeError) as error:
        raise DrivehouseError(
            f"{name} must be an array of numbers; a tensor needs .detach().cpu().float() first. ({error})"
        ) from None


def _paths(predicted: Array, truth: Array, rate_hz: float, truth_rate_hz: float) -> tuple[Array, Array]:
    """As (frames, modes, points, 2 or 3) and (frames, points, 2 or 3), without a first point that is the present."""
    shapes = f"predicted is {predicted.shape} and truth is {truth.shape}"
    if truth.ndim == 2:
        predicted, truth = predicted[None], truth[None]
    predicted = predicted[:, None] if predicted.ndim == 3 else predicted
    while predicted.ndim > 4 and 1 in predicted.shape[1:-2]:
        predicted = predicted.squeeze(predicted.shape.index(1, 1))
    are_points = predicted.ndim == 4 and truth.ndim == 3 and {predicted.shape[-1], truth.shape[-1]} <= {2, 3}
    if not (are_points and len(predicted) == len(truth) and predicted.size and truth.size):
        raise DrivehouseError(
            f"{shapes}. Expected (frames, points, 2) or (frames, modes, points, 2), and (frames, points, 2), with "
            "equally many frames and at least one."
        )
    if _starts_at_the_present(truth):
        truth = truth[:, 1:]
    if _starts_at_the_present(predicted) and predicted.shape[2] / rate_hz > truth.shape[1] / truth_rate_hz:
        predicted = predicted[:, :, 1:]
    return predicted, truth


def _starts_at_the_present(paths: Array) -> bool:
    first = paths[..., 0, :2]
    return paths.shape[-2] > 1 and not first[0].any() and not first.any() and bool(paths[..., 1, :2].any())


def _require_horizon(own_s: Array, times_s: Array, horizon_s: float, *, is_settled: bool) -> None:
    if not is_settled and len(own_s) != len(times_s):
        raise DrivehouseError(
            f"predicted has {len(own_s)} points and truth has {len(times_s)}. If their rates differ, give the truth's "
            "as truth_rate=; if they end at different times, give horizon=."
        )
    if not times_s[0] - TOLERANCE_S <= horizon_s <= min(own_s[-1], times_s[-1]) + TOLERANCE_S:
        raise DrivehouseError(
            f"Nothing to score at {horizon_s:g} s: the truth runs from {times_s[0]:g} to {times_s[-1]:g} s, and "
            f"predicted ends at {own_s[-1]:g} s. Name another horizon=."
        )


def _ranked_modes(modes_m: Array, probabilities: Any, k: Any) -> tuple[Array, Array | None]:
    """The k most probable, in that order."""
    if k is not None and not _positive("k", k).is_integer():
        raise DrivehouseError(f"k must be a whole number, not {k!r}.")
    kept = slice(None if k is None else int(_positive("k", k)))
    if probabilities is None:
        return modes_m[:, kept], None
    weights = _array("probabilities", probabilities).astype(float)
    if weights.shape not in (modes_m.shape[:2], modes_m.shape[1:2]):
        raise DrivehouseError(f"probabilities is {weights.shape}. Expected (frames, modes): {modes_m.shape[:2]}.")
    weights = np.broadcast_to(weights, modes_m.shape[:2])
    if (weights < 0).any():  # Logits or log-probabilities.
        weights = np.exp(weights - weights.max(axis=1, keepdims=True))
    weights = np.where(weights.any(axis=1, keepdims=True), weights, np.nan)
    order = np.arange(len(weights))[:, None], np.argsort(-weights, axis=1, kind="stable")[:, kept]
    return modes_m[order], np.where(np.isfinite(weights).all(axis=1, keepdims=True), weights[order], np.nan)


def _velocity_mps(past: Any, frames: int, rate_hz: float) -> Array:
    if past is None:
        return np.zeros((frames, 2))
    past_m = _array("past", past)
    past_m = past_m[None] if past_m.ndim == 2 and frames == 1 else past_m
    if past_m.ndim != 3 or len(past_m) != frames or past_m.shape[1] < 2 or past_m.shape[2] not in (2, 3):
        raise DrivehouseError(f"past is {past_m.shape}. Expected ({frames}, points, 2), with two points or more.")
    return np.asarray(np.nan_to_num((past_m[:, -1, :2] - past_m[:, -2, :2]).astype(float) * rate_hz))


def _points(paths_m: Array) -> Points:
    return Points(*(np.ascontiguousarray(paths_m[..., axis], float) for axis in (0, 1)))


def _are_sound(modes: Points, times_s: Array) -> Array:
    """Of each frame: whether all its modes are finite, and at a speed that a car can have."""
    x_m, y_m = (each.reshape(-1, len(times_s)) for each in modes)
    is_faulty = too_fast(times_s[None], x_m, y_m)
    if not np.isfinite(x_m.sum() + y_m.sum()):
        is_faulty = is_faulty | ~(np.isfinite(x_m) & np.isfinite(y_m)).all(axis=1)
    return (
        np.asarray(~is_faulty.reshape(len(modes.x_m), -1).any(axis=1))
        if is_faulty.any()
        else np.ones(len(modes.x_m), bool)
    )


def _alike(
    truth: Points, times_s: Array, horizon_s: float, is_answered: Array
) -> Iterator[tuple[Array | slice, Array | slice, bool]]:
    """Frames that are scored at the same points, those points, and whether the model answered the frames."""
    within = times_s <= horizon_s + TOLERANCE_S
    is_zero = (truth.x_m == 0) & (truth.y_m == 0)
    is_gap = ~np.isfinite(truth.x_m + truth.y_m)
    if is_zero.any():
        is_gap |= is_zero & np.maximum.accumulate(np.hypot(*truth) > LEFT_ORIGIN_M, axis=1)
    if (is_wild := too_fast(times_s[None], *truth, ~is_gap)).any():
        raise DrivehouseError(
            f"A truth has a step faster than {MAX_SPEED_MPS} m/s. Paths must be in metres from where the subject is "
            f"now, and the rate in points per second. It starts at {[each[is_wild][0, 0].item() for each in truth]}."
        )
    if is_answered.all() and not is_gap.any():
        yield slice(None), slice(within.sum()), True
        return
    is_scored = ~is_gap[:, times_s >= horizon_s - TOLERANCE_S].all(axis=1) & ~is_gap[:, within].all(axis=1)
    kinds = np.column_stack([is_answered, ~is_gap & within])
    packed = np.packbits(kinds, axis=1)
    _, firsts, numbers_of_kinds = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    for number, first in enumerate(firsts):
        if len(rows := np.flatnonzero(is_scored & (numbers_of_kinds == number))):
            yield rows, np.flatnonzero(kinds[first, 1:]), bool(kinds[first, 0])
