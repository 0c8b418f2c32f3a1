"""Builds Arrow path columns from flat NumPy arrays, without a loop over rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]
ANCHOR_TOLERANCE_M = 0.01  # How far from [0, 0] a past may end.


def point_lists(
    lengths: Array, columns: Mapping[str, Array | None], absent: Mapping[str, Array] | None = None
) -> pa.StructArray:
    """A struct of lists: row i takes the next lengths[i] values of each flat column. An empty row is NULL.

    A column given as None is NULL throughout; `absent` marks the rows where a column is NULL.
    """
    offsets = pa.array(np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32))
    item_type = pa.from_numpy_dtype(next(v.dtype for v in columns.values() if v is not None))
    lists = [
        pa.nulls(len(lengths), pa.list_(item_type))
        if values is None
        else pa.ListArray.from_arrays(
            offsets,
            pa.array(values.ravel()),
            mask=pa.array(absent[name]) if absent and name in absent else None,
        )
        for name, values in columns.items()
    ]
    empty = lengths == 0
    return pa.StructArray.from_arrays(lists, list(columns), mask=pa.array(empty) if empty.any() else None)


def grid_paths(
    times_s: Array, x_m: Array, y_m: Array, heading_rad: Array | None = None, present: Array | None = None
) -> pa.StructArray:
    """Paths from (rows, points) arrays that share their times. `present` marks the points to keep."""
    columns = {
        "t": np.broadcast_to(times_s.astype(x_m.dtype), x_m.shape),
        "x": x_m,
        "y": y_m,
        "heading": heading_rad,
    }
    if present is None:
        return point_lists(np.full(len(x_m), x_m.shape[1]), columns)
    return point_lists(present.sum(axis=1), {k: None if v is None else v[present] for k, v in columns.items()})


def mirrored(values: Array) -> Array:
    """Turn a y-right coordinate or angle into y-left. Subtracting avoids the -0.0 that negating gives."""
    return np.subtract(0, values, dtype=values.dtype)
