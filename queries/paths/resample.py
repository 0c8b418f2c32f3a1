"""A path's positions at other times."""

import numpy as np

from drivehouse.queries.paths import TOLERANCE_S
from drivehouse.queries.paths.arrays import Array, Block, Paths, Points


def positions_at(paths: Block, times_s: Array) -> Points:
    """Each path's own point within 1 ms of each time, or else the linear interpolation, from the origin at t = 0.

    `times_s` has a row per path, or one for all. After its end, a path stays where it is. The twin in SQL is the macro
    _position_at.
    """
    if np.array_equal(paths.times_s[:, : times_s.shape[1]], times_s):
        return Points(paths.x_m[:, : times_s.shape[1]], paths.y_m[:, : times_s.shape[1]])
    after = np.zeros((max(len(times_s), len(paths.times_s)), times_s.shape[1]), np.intp)
    if len(paths.times_s) == 1:
        after += np.searchsorted(paths.times_s[0, :-1], times_s - TOLERANCE_S)
    else:
        for own_s in paths.times_s.T[:-1]:
            after += own_s[:, None] < times_s - TOLERANCE_S

    def taken(values: Array, index: Array) -> Array:
        return values[:, index[0]] if len(index) == 1 else np.take_along_axis(values, index, axis=1)

    def around(values: Array) -> tuple[Array, Array]:
        return np.where(after > 0, taken(values, after - 1), 0), taken(values, after)

    start_s, end_s = around(paths.times_s)
    if (is_own := end_s <= times_s + TOLERANCE_S).all():
        return Points(taken(paths.x_m, after), taken(paths.y_m, after))
    share_left = np.where(is_own, 0, end_s - times_s) / np.where(is_own, 1, end_s - start_s)
    return Points(*(end - (end - start) * share_left for start, end in map(around, (paths.x_m, paths.y_m))))


def positions_within(paths: Block, times_s: Array) -> Points:
    """Like `positions_at`, for pasts too, which start at their first point. Its twin in SQL is _from_start."""
    shift_s = np.where(paths.times_s[:, :1] > 0, 0, 1 - paths.times_s[:, :1])
    return positions_at(paths._replace(times_s=paths.times_s + shift_s), times_s + shift_s)


def span_s(paths: Paths) -> tuple[Array, Array]:
    """Each path's first and last time. A future starts from the origin at t = 0."""
    return np.minimum(paths.point("t", 0), 0), paths.point("t", -1)


def thinned(paths: Paths, rate_hz: float) -> Paths:
    """Only each path's points at the multiples of 1 / rate_hz."""
    dense = np.full((3, len(paths), paths.lengths.max(initial=1)), np.nan)
    for rows, block in paths.blocks():
        dense[:, rows, : block.x_m.shape[1]] = np.broadcast_arrays(*block)
    times_s, x_m, y_m = dense
    return Paths.from_dense(times_s, x_m, y_m, np.abs(times_s - np.round(times_s * rate_hz) / rate_hz) <= TOLERANCE_S)
