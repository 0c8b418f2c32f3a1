"""Arrow columns of paths as NumPy arrays, and a path's positions at other times."""

from typing import Any, NamedTuple

import numpy as np

from drivehouse.queries.metrics import TOLERANCE_S, Array, Points


class Padded(NamedTuple):
    """(rows, points) arrays, in which a shorter path repeats its last point. Times that all rows share are one row."""

    times_s: Array
    x_m: Array
    y_m: Array


class PathColumn:
    """A column of STRUCT(t, x, y, heading) lists, read in place. A path that is NULL has no points."""

    def __init__(self, column: Any) -> None:
        paths = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        self._lists = dict(zip(paths.type.names, paths.flatten(), strict=True))
        self.lengths = self._lengths("t")

    def _lengths(self, field: str) -> Array:
        lists = self._lists[field]
        lengths: Array = np.diff(lists.offsets.to_numpy())
        return lengths * lists.is_valid().to_numpy(zero_copy_only=False) if lists.null_count else lengths

    def _flat(self, field: str) -> tuple[Array, Array]:
        """Where each row starts, and all rows' values."""
        lists = self._lists[field]
        return lists.offsets.to_numpy(), lists.values.to_numpy(zero_copy_only=False)

    def point(self, field: str, index: int) -> Array:
        """Each row's value at this index, which counts from the end if negative; NaN where it has none."""
        (starts, values), lengths = self._flat(field), self._lengths(field)
        if not len(values):
            return np.full(len(lengths), np.nan)
        places = index + lengths * (index < 0)
        found = values.take(starts[:-1] + places, mode="clip").astype(float, copy=False)
        return np.where((places >= 0) & (places < lengths), found, np.nan)

    def padded(self, rows: Array) -> Padded:
        """These rows, all of which must have points."""
        lengths = self.lengths[rows]
        width = int(lengths.max())
        is_even = lengths.min() == width

        def gathered(field: str) -> Array:
            starts, values = self._flat(field)
            if is_even:
                return np.asarray(np.lib.stride_tricks.sliding_window_view(values, width)[starts[rows]])
            return np.asarray(values[starts[rows, None] + np.minimum(np.arange(width), lengths[:, None] - 1)])

        times_s, x_m, y_m = map(gathered, "txy")
        times_s = times_s[:1] if (times_s == times_s[0]).all() else times_s
        return Padded(*(values.astype(float, copy=False) for values in (times_s, x_m, y_m)))


def positions_at(paths: Padded, times_s: Array) -> Points:
    """Each path's own point within 1 ms of each time, or else the linear interpolation, from the origin at t = 0.

    `times_s` has a row per path, or one for all. After its end, a path stays where it is.
    """
    if np.array_equal(paths.times_s[:, : times_s.shape[1]], times_s):
        return Points(paths.x_m[:, : times_s.shape[1]], paths.y_m[:, : times_s.shape[1]])
    after = np.zeros((max(len(times_s), len(paths.times_s)), times_s.shape[1]), np.intp)
    for own_s in paths.times_s.T[:-1]:
        after += own_s[:, None] < times_s - TOLERANCE_S

    def around(values: Array) -> tuple[Array, Array]:
        earlier, later = (
            values[:, index[0]] if len(index) == 1 else np.take_along_axis(values, index, axis=1)
            for index in (after - 1, after)
        )
        return earlier * (after > 0), later

    start_s, end_s = around(paths.times_s)
    is_own = end_s <= times_s + TOLERANCE_S
    share_left = np.where(is_own, 0, end_s - times_s) / np.where(is_own, 1, end_s - start_s)
    return Points(*(end - (end - start) * share_left for start, end in map(around, (paths.x_m, paths.y_m))))
