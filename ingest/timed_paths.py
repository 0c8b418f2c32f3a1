"""Gives users' points their times, which are never guessed, and turns them into path columns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from drivehouse.ingest.parsing.decoding import convert
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import ANCHOR_TOLERANCE_M, Array, mirrored, point_lists
from drivehouse.ingest.records import Batch, is_null
from drivehouse.ingest.waypoints import Points, read_points
from drivehouse.queries.errors import DrivehouseError

_MAX_COORDINATE_M = 1e15  # Squared distances must stay finite.


@dataclass(frozen=True)
class Timing:
    rate_hz: float | None
    y_right: bool = False
    hint: str = ""  # Added to the refusal when there are no times.

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not 0.001 <= self.rate_hz <= 500:
            raise DrivehouseError(f"--rate {self.rate_hz:g}: give points per second, from 0.001 to 500.")


@dataclass(frozen=True)
class Paths:
    """One path per mode. A row with a fault has no modes."""

    modes_per_row: Array
    paths: pa.StructArray
    faults: dict[int, str]
    without_times: dict[int, str]  # The faults that are the file's, not the model's.


def read_paths(batch: Batch, field: str, time_field: str, timing: Timing, *, is_past: bool = False) -> Paths:
    """At a rate, a future's first point is at 1/rate and a past's last is at 0."""
    points = read_points(batch, field)
    faults = dict(points.faults)
    lengths = points.points_per_mode
    row_of_mode = np.repeat(np.arange(len(batch)), points.modes_per_row)
    mode_of_point = np.repeat(np.arange(len(lengths)), lengths)
    row_of_point, last = row_of_mode[mode_of_point], np.cumsum(lengths) - 1
    x_m, y_m, heading_rad, times_s = points.values.T

    def fault(rows: Array, reason: str) -> None:
        for row in np.unique(rows).tolist():
            faults.setdefault(row, reason)

    def in_each_mode(marked_points: Array) -> Array:
        return np.bincount(mode_of_point[marked_points], minlength=len(lengths))

    is_finite = (np.abs(x_m) <= _MAX_COORDINATE_M) & (np.abs(y_m) <= _MAX_COORDINATE_M)
    fault(row_of_point[~is_finite], "a value that is not finite")
    without_times = _fill_stated_times(batch, time_field, points, times_s, faults)
    faults |= without_times
    untimed = (in_each_mode(np.isnan(times_s)) == lengths) & ~np.isin(row_of_mode, list(faults))
    if timing.rate_hz is None:
        reason = f"no times. Give a field {time_field}, in seconds from the frame, or --rate HZ. {timing.hint}"
        without_times |= dict.fromkeys(row_of_mode[untimed].tolist(), reason.strip())
        faults |= without_times
    else:
        steps = np.arange(len(x_m)) - last[mode_of_point] + (0 if is_past else lengths[mode_of_point])
        times_s = np.where(untimed[mode_of_point], steps / timing.rate_hz, times_s)
    fault(row_of_point[~(np.abs(times_s) <= _MAX_COORDINATE_M)], "a time that is not finite")
    with np.errstate(invalid="ignore"):
        goes_back = (np.diff(times_s) <= 0) & (np.diff(mode_of_point) == 0)
    fault(row_of_point[1:][goes_back], "times that do not increase")

    if is_past:
        off_anchor = (np.abs(times_s[last]) > 0.001) | (np.hypot(x_m[last], y_m[last]) > ANCHOR_TOLERANCE_M)
        fault(row_of_mode[off_anchor], "it must end at the present: [0, 0] at t = 0, in the ego frame")
        kept = np.ones(len(x_m), dtype=bool)
    else:
        kept = times_s > 0
        fault(row_of_mode[in_each_mode(kept) == 0], "no point after t = 0")

    is_sound = ~np.isin(np.arange(len(batch)), list(faults))
    kept &= is_sound[row_of_point]
    if timing.y_right:
        y_m, heading_rad = mirrored(y_m), mirrored(heading_rad)
    sound_modes = is_sound[row_of_mode]
    lacks_heading = (in_each_mode(~np.isfinite(heading_rad)) > 0)[sound_modes]
    headings = None if lacks_heading.all() else heading_rad[kept]
    columns = {"t": times_s[kept], "x": x_m[kept], "y": y_m[kept], "heading": headings}
    paths = point_lists(in_each_mode(kept)[sound_modes], columns, {"heading": lacks_heading})
    return Paths(np.where(is_sound, points.modes_per_row, 0), paths, faults, without_times)


def _fill_stated_times(
    batch: Batch, field: str, points: Points, times_s: Array, faults: dict[int, str]
) -> dict[int, str]:
    """Returns the rows whose times cannot be read."""
    unreadable: dict[int, str] = {}
    if field not in batch.columns:
        return unreadable
    mode_ends = np.cumsum(points.modes_per_row).tolist()
    point_starts = np.concatenate([[0], np.cumsum(points.points_per_mode)]).tolist()
    for row, (stated, modes) in enumerate(zip(batch.values(field), points.modes_per_row.tolist(), strict=True)):
        if is_null(stated) or not modes:
            continue
        try:
            stated_s: list[float] = convert(stated, list[float])
        except BadValueError as error:
            unreadable[row] = f"{field} must give one time in seconds per point ({error})"
            continue
        for mode in range(mode_ends[row] - modes, mode_ends[row]):
            start, end = point_starts[mode], point_starts[mode + 1]
            if end - start == len(stated_s):
                times_s[start:end] = np.nan_to_num(stated_s, nan=np.inf, posinf=np.inf, neginf=-np.inf)
            else:
                faults.setdefault(row, f"{end - start} points for {len(stated_s)} times")
    return unreadable
