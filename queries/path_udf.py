"""The path macros as Polars expressions, computed by NumPy on whole columns.

Each takes column names or expressions of STRUCT(t, x, y) lists, and agrees with the macro of its name.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from drivehouse.queries.errors import DrivehouseError

Array = NDArray[Any]
Column = str | pl.Expr
_TOLERANCE_S = 0.001


@dataclass(frozen=True)
class _Paths:
    """All rows' points, end to end. A row that is NULL, empty or not finite is unsound, and has none."""

    sound: Array
    lengths: Array
    t: Array
    x: Array
    y: Array

    @classmethod
    def of(cls, column: pl.Series) -> "_Paths":
        if column.dtype == pl.Null:
            column = column.cast(pl.Struct(dict.fromkeys("txy", pl.List(pl.Float64))))
        lists = [column.struct.field(name).cast(pl.List(pl.Float64)) for name in "txy"]
        lengths, *others = (each.list.len().fill_null(0).to_numpy().astype(np.int64) for each in lists)
        sound = (lengths > 0) & (lengths == others[0]) & (lengths == others[1])
        t, x, y = (each.filter(sound).explode().to_numpy() if sound.any() else np.empty(0) for each in lists)
        rows = np.repeat(np.flatnonzero(sound), lengths[sound])
        with np.errstate(invalid="ignore", over="ignore"):
            sound[rows[~np.isfinite(t + x + y)]] = False
        kept = sound[rows]
        return cls(sound, np.where(sound, lengths, 0), t[kept], x[kept], y[kept])

    @property
    def rows(self) -> Array:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def ends(self) -> Array:
        return np.cumsum(self.lengths)

    def from_end(self, values: Array, back: int | Array, absent: float = np.nan) -> Array:
        """Each row's value `back` points from its end (1 is the last), or `absent` where it is shorter."""
        padded = np.append(values, absent)
        picked: Array = padded[np.where(self.lengths >= back, self.ends - back, len(values))]
        return picked

    def per_row(self, reduce: np.ufunc, values: Array, start: float) -> Array:
        result = np.full(len(self.lengths), start)
        reduce.at(result, self.rows, values)
        return result

    def steps_m(self) -> Array:
        """The distance to each point from the one before; for a first point after t = 0, from the origin."""
        is_first = np.diff(self.rows, prepend=-1) != 0
        from_origin = np.where(self.t > 0, np.hypot(self.x, self.y), 0)
        return np.where(is_first, from_origin, np.hypot(np.diff(self.x, prepend=0), np.diff(self.y, prepend=0)))


def as_expression(column: Column) -> pl.Expr:
    if not isinstance(column, Column):
        raise DrivehouseError(f"Expected a column's name or a Polars expression, not {column!r:.80}.")
    return pl.col(column) if isinstance(column, str) else column


def _seconds(horizon: float | Column | None) -> pl.Expr:
    if horizon is None or isinstance(horizon, int | float | np.number):
        return pl.lit(horizon).cast(pl.Float64)
    return as_expression(horizon).cast(pl.Float64)


def _first_at_or_after(paths: _Paths, rows: Array, times_s: Array) -> Array:
    """Binary search within each row at once, for the first point after 0 and not before the time."""
    low, high = (paths.ends - paths.lengths)[rows], paths.ends[rows] - 1
    while (open_ := low < high).any():
        middle = (low + high) // 2
        is_early = (paths.t[middle] <= 0) | (paths.t[middle] < times_s - _TOLERANCE_S)
        low, high = np.where(open_ & is_early, middle + 1, low), np.where(open_ & ~is_early, middle, high)
    return np.asarray(low)


def _errors(pred: _Paths, truth: _Paths, horizon_s: Array) -> tuple[Array, Array]:
    """The row and the distance of every scored point of the truth."""
    truth_end_s = truth.from_end(truth.t, 1)
    needed_s = np.where(np.isnan(horizon_s), truth_end_s, horizon_s) - _TOLERANCE_S
    scorable = (pred.from_end(pred.t, 1) >= needed_s) & (truth_end_s >= needed_s)
    for paths in (pred, truth):
        rows = paths.rows
        scorable[rows[1:][(np.diff(paths.t) < 0) & (np.diff(rows) == 0)]] = False
    rows = truth.rows
    limit_s = np.where(np.isnan(horizon_s), np.inf, horizon_s + _TOLERANCE_S)
    scored = scorable[rows] & (truth.t > 0) & (truth.t <= limit_s[rows])
    rows, times_s = rows[scored], truth.t[scored]

    after = _first_at_or_after(pred, rows, times_s)
    has_before = (after > (pred.ends - pred.lengths)[rows]) & (pred.t[after - 1] > 0)
    t0, x0, y0 = (np.where(has_before, values[after - 1], 0) for values in (pred.t, pred.x, pred.y))
    t1, x1, y1 = pred.t[after], pred.x[after], pred.y[after]
    matches = t1 <= times_s + _TOLERANCE_S
    share = (times_s - t0) / np.where(matches, 1, t1 - t0)
    x, y = np.where(matches, x1, x0 + (x1 - x0) * share), np.where(matches, y1, y0 + (y1 - y0) * share)
    return rows, np.hypot(x - truth.x[scored], y - truth.y[scored])


def _error_metric(
    name: str,
    pred: Column,
    truth: Column,
    horizon: float | Column | None,
    reduce: Callable[[Array, Array], Array],
) -> pl.Expr:
    def compute(arguments: pl.Series) -> pl.Series:
        predicted, true, horizon_s = arguments.struct.unnest().get_columns()
        rows, distances_m = _errors(_Paths.of(predicted), _Paths.of(true), horizon_s.to_numpy())
        result = np.full(len(arguments), np.nan)
        if len(rows):
            starts = np.flatnonzero(np.diff(rows, prepend=-1))
            result[rows[starts]] = reduce(distances_m, starts)
        return pl.Series(result, nan_to_null=True)

    arguments = pl.struct(pred=as_expression(pred), truth=as_expression(truth), horizon=_seconds(horizon))
    return arguments.map_batches(compute, pl.Float64, is_elementwise=True).alias(name)


def ade(pred: Column, truth: Column, horizon: float | Column | None = None) -> pl.Expr:
    """Mean xy distance in metres at the truth's times in (0, horizon]; null if either path falls short."""
    return _error_metric(
        "ade",
        pred,
        truth,
        horizon,
        lambda d, starts: np.add.reduceat(d, starts) / np.diff(starts, append=len(d)),
    )


def fde(pred: Column, truth: Column, horizon: float | Column | None = None) -> pl.Expr:
    """The xy distance in metres at the truth's last time in (0, horizon]."""
    return _error_metric("fde", pred, truth, horizon, lambda d, starts: d[np.append(starts[1:], len(d)) - 1])


def max_error(pred: Column, truth: Column, horizon: float | Column | None = None) -> pl.Expr:
    """The largest xy distance in metres at the truth's times in (0, horizon]."""
    return _error_metric("max_error", pred, truth, horizon, np.maximum.reduceat)


def _path_metric(name: str, path: Column, measure: Callable[[_Paths], Array]) -> pl.Expr:
    def compute(column: pl.Series) -> pl.Series:
        paths = _Paths.of(column)
        return pl.Series(np.where(paths.sound, measure(paths), np.nan), nan_to_null=True)

    return as_expression(path).map_batches(compute, pl.Float64, is_elementwise=True).alias(name)


def _last_step(paths: _Paths, absent: float) -> tuple[Array, Array]:
    """Each row's last step, in metres and in seconds."""
    dt, dx, dy = (paths.from_end(v, 1) - paths.from_end(v, 2, absent) for v in (paths.t, paths.x, paths.y))
    return np.hypot(dx, dy), dt


def speed(past: Column) -> pl.Expr:
    """Speed in m/s over the last step of a past path."""

    def measure(paths: _Paths) -> Array:
        step_m, step_s = _last_step(paths, np.nan)
        return np.asarray(step_m / np.where(step_s > 0, step_s, np.nan))

    return _path_metric("speed", past, measure)


def _length_m(paths: _Paths) -> Array:
    return paths.per_row(np.add, paths.steps_m(), 0.0)


def path_length(path: Column) -> pl.Expr:
    """Distance in metres along a path; from the origin if it starts after t = 0."""
    return _path_metric("path_length", path, _length_m)


def _maneuvers(arguments: pl.Series) -> pl.Series:
    column, horizon_s = arguments.struct.unnest().get_columns()
    paths = _Paths.of(column)
    start_s, end_s = paths.from_end(paths.t, paths.lengths), paths.from_end(paths.t, 1)
    is_whole = (start_s >= 0) & (end_s > 0) & (end_s >= horizon_s.fill_null(0).to_numpy() - _TOLERANCE_S)
    rows, x_m, y_m = paths.rows, paths.from_end(paths.x, 1), paths.from_end(paths.y, 1)
    is_a_metre_back = np.hypot(x_m[rows] - paths.x, y_m[rows] - paths.y) >= 1
    before = paths.per_row(np.maximum, np.where(is_a_metre_back, np.arange(len(rows)), -1), -1)
    angle = np.arctan2(y_m - np.append(paths.y, 0)[before], x_m - np.append(paths.x, 0)[before])
    degrees, bend_m = np.degrees(angle), x_m * np.tan(angle)
    step_m, step_s = _last_step(paths, 0)
    rules = [
        (_length_m(paths) < 1, "stationary"),
        ((paths.per_row(np.maximum, paths.x, -np.inf) <= 0) & (x_m < 0), "reverse"),
        (np.where(np.abs(degrees) > 135, y_m > 0, degrees >= 30), "turn_left"),
        (np.abs(degrees) >= 30, "turn_right"),
        ((np.abs(degrees) < 10) & (y_m - np.maximum(0, bend_m) >= 2), "lane_change_left"),
        ((np.abs(degrees) < 10) & (y_m - np.minimum(0, bend_m) <= -2), "lane_change_right"),
        (step_m < 0.5 * step_s, "stop"),
        (degrees >= 10, "curve_left"),
        (degrees <= -10, "curve_right"),
        (paths.sound, "straight"),
    ]
    first_rule = np.where(is_whole, np.argmax([holds for holds, _ in rules], axis=0), len(rules))
    return pl.Series([*(name for _, name in rules), None]).gather(first_rule)


def maneuver(future: Column, horizon: float | Column | None = None) -> pl.Expr:
    """What a future path does: turn_left, stop and so on. Null for a past, or if it ends before `horizon`."""
    arguments = pl.struct(future=as_expression(future), horizon=_seconds(horizon))
    return arguments.map_batches(_maneuvers, pl.String, is_elementwise=True).alias("maneuver")
