"""Reads one field of users' rows as points: lists of numbers, several modes of them, or <wp> text."""

import re
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.ingest.parsing.decoding import convert, decode
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.limits import MAX_MODES, MAX_PATH_POINTS
from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.ingest.records import Batch, is_null

_TAGGED = re.compile(r"<wp>([^<]*)</wp>", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
NO_VALUE = "null"

Point = tuple[float, float, float, float]  # x, y, heading and t; the last two are NaN where not given.


@dataclass(frozen=True)
class Points:
    """The flattened points of a batch. A row with a fault has no modes."""

    modes_per_row: Array
    points_per_mode: Array
    values: Array  # (points, 4), as in Point.
    faults: dict[int, str]


def parse_waypoint_text(text: str) -> list[Point]:
    """The points of `<wp>[x,y,yaw]</wp>` text. One bad tag spoils all: skipping it would shift later times."""
    bodies = _TAGGED.findall(text)
    lowered = text.lower()
    if not bodies or not len(bodies) == lowered.count("<wp>") == lowered.count("</wp>"):
        raise BadValueError("an unpaired <wp> tag" if "wp>" in lowered else "text without <wp> tags")
    points = []
    for body in bodies:
        parts = [part.strip() for part in body.strip().strip("[]()").split(",")]
        if len(parts) not in (2, 3) or not all(map(_NUMBER.fullmatch, parts)):
            raise BadValueError(f"a <wp> tag without two or three numbers: {body[:40]!r}")
        x_m, y_m, *yaw_rad = map(float, parts)
        points.append((x_m, y_m, yaw_rad[0] if yaw_rad else np.nan, np.nan))
    return points


def read_points(batch: Batch, field: str) -> Points:
    column = batch.columns.get(field)
    points = _from_arrow(column) if isinstance(column, pa.Array) else None
    points = points or _from_python(batch.values(field))
    rows_of_modes = np.repeat(np.arange(len(batch)), points.modes_per_row)
    for row in rows_of_modes[points.points_per_mode > MAX_PATH_POINTS][:1]:
        raise batch.error(row, f"field {field}: over the limit of {MAX_PATH_POINTS:,} points per path")
    for row in np.flatnonzero(points.modes_per_row > MAX_MODES)[:1]:
        raise batch.error(int(row), f"field {field}: over the limit of {MAX_MODES:,} modes")
    return points


def _is_list(arrow_type: pa.DataType) -> bool:
    return isinstance(arrow_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _from_arrow(column: pa.Array) -> Points | None:
    """The common case without a loop: nested lists of numbers, all points of one width, nothing empty."""
    lengths = []
    while _is_list(column.type):
        lengths.append(pc.list_value_length(column).fill_null(0).to_numpy().astype(np.int64))
        column = column.flatten()
    is_numeric = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    if len(lengths) not in (2, 3) or not is_numeric or not len(column):
        return None
    width = int(lengths[-1][0])
    if width not in (2, 3) or (lengths[-1] != width).any() or (len(lengths) == 3 and not lengths[1].all()):
        return None
    values = np.full((len(lengths[-1]), 4), np.nan)
    values[:, :2] = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False).reshape(-1, width)[:, :2]
    faults = dict.fromkeys(np.flatnonzero(lengths[0] == 0).tolist(), NO_VALUE)
    if len(lengths) == 3:
        return Points(lengths[0], lengths[1], values, faults)
    return Points((lengths[0] > 0).astype(np.int64), lengths[0][lengths[0] > 0], values, faults)


def _from_python(outputs: list[Any]) -> Points:
    rows: list[list[list[Point]]] = []
    faults = {}
    for row, output in enumerate(outputs):
        try:
            rows.append(_modes(output))
        except BadValueError as error:
            rows.append([])
            faults[row] = str(error)
    modes = list(chain.from_iterable(rows))
    values = np.fromiter(chain.from_iterable(chain.from_iterable(modes)), np.float64).reshape(-1, 4)
    return Points(np.array([*map(len, rows)], np.int64), np.array([*map(len, modes)], np.int64), values, faults)


def _modes(output: Any) -> list[list[Point]]:
    if isinstance(output, str) and output.lstrip().startswith("[") and "<wp>" not in output.lower():
        output = decode(output.encode(errors="replace"))  # A list that a spreadsheet or database kept as text.
    if is_null(output) or output == []:
        raise BadValueError(NO_VALUE)
    first = output[0] if isinstance(output, list) else None
    has_modes = isinstance(first, str | dict) or (isinstance(first, list) and first and isinstance(first[0], list))
    return [_mode(mode) for mode in output] if has_modes else [_mode(output)]


def _mode(output: Any) -> list[Point]:
    if isinstance(output, str):
        return parse_waypoint_text(output)
    if isinstance(output, dict):
        return _path_struct(output)
    points: list[list[float | None]] = convert(output, list[list[float | None]])
    if not points or not all(2 <= len(point) <= 3 for point in points):
        raise BadValueError("expected points of two or three numbers")
    nan = np.nan
    return [(nan if x is None else x, nan if y is None else y, nan, nan) for x, y, *_ in points]


def _path_struct(path: dict[str, Any]) -> list[Point]:
    """A path as drivehouse itself exports it."""
    x_m: list[float] = convert(path.get("x"), list[float])
    others: list[list[float]] = [
        convert(path.get(name) or [np.nan] * len(x_m), list[float]) for name in ("y", "heading", "t")
    ]
    if not x_m or any(len(values) != len(x_m) for values in others):
        raise BadValueError("expected lists x and y, and t if given, of one length")
    return list(zip(x_m, *others, strict=True))
