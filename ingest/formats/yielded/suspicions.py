"""Signs that a reader gives its paths in the wrong form. One honest file can show them, but not most of a dataset."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from drivehouse.ingest.formats.own.paths import MIN_DIRECTED_STEP_M
from drivehouse.ingest.formats.own.speeds import is_in_another_unit, speeds_of
from drivehouse.ingest.formats.sink import SUSPECT, Sink
from drivehouse.ingest.formats.yielded.rules import steps_of_lists
from drivehouse.ingest.parsing.columns import floats, list_lengths, offsets_of
from drivehouse.ingest.parsing.conventions import wrapped
from drivehouse.ingest.parsing.future_signs import LEAST_STEPS, are_not_forward, look_like_steps
from drivehouse.ingest.parsing.path_arrays import Array

_MAX_HEADING_ERROR_RAD = np.radians(12)  # On average.
_FEW_FRAMES = 100


class _Ends(NamedTuple):
    """The first and last points of some files' futures."""

    file_name: str  # Of the first.
    frames: int
    places_m: Array  # (2, paths) x + iy.
    times_s: Array


class Suspicions:
    """Counts, for the report, the frames of a shard's files that show a sign."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._small_files: list[_Ends] = []  # With too few paths to tell by. They are judged together.

    def add(self, file_name: str, futures: pa.StructArray, stated_speeds: Array) -> None:
        lists = futures.flatten()
        times_s, x_m, y_m, headings_rad = (floats(own.flatten()) for own in lists)
        lengths, places_m = list_lengths(lists[0]), x_m + 1j * y_m
        points = (offsets_of(lengths)[:-1] + np.stack([0 * lengths, lengths - 1]))[:, lengths >= LEAST_STEPS]
        ends = _Ends(file_name, len(futures), places_m[points], times_s[points])
        if ends.frames < _FEW_FRAMES:
            self._small_files.append(ends)
        else:
            self._judge(ends)
        has_heading = (list_lengths(lists[3]) > 0).repeat(lengths)
        if _are_astray(headings_rad, steps_of_lists(lengths, places_m, 0)[has_heading]):
            self._count(ends, "headings do not follow their paths, as if they were heights or degrees")
        if is_in_another_unit(stated_speeds, speeds_of(futures)):
            self._count(ends, "speed is over twice their paths' speed, as if in km/h or mph")

    def finish(self) -> None:
        if self._small_files:
            file_names, frames, places_m, times_s = zip(*self._small_files, strict=True)
            self._judge(_Ends(file_names[0], sum(frames), np.hstack(places_m), np.hstack(times_s)))

    def _judge(self, ends: _Ends) -> None:
        (firsts_m, lasts_m), (firsts_s, lasts_s) = ends.places_m, ends.times_s
        if look_like_steps(firsts_m, lasts_m, lasts_s - firsts_s):
            self._count(ends, "futures get no further than their first point, as if they were steps and not positions")
        if are_not_forward(firsts_m, firsts_s):
            self._count(ends, "futures set off sideways or backwards, as if x did not point forward")

    def _count(self, ends: _Ends, sign: str) -> None:
        """The sign completes "files whose"."""
        self._sink.count(SUSPECT + sign, ends.file_name, cases=ends.frames)


def _are_astray(headings_rad: Array, steps_m: Array) -> bool:
    """Whether straight ahead fits the steps far better."""
    is_directed = (steps_m.real > 0) & (np.abs(steps_m) > MIN_DIRECTED_STEP_M)
    travel_rad = np.angle(steps_m[is_directed])
    error_rad = np.abs(wrapped(headings_rad[is_directed] - travel_rad)).sum()
    return bool(error_rad > max(_MAX_HEADING_ERROR_RAD * len(travel_rad), 2 * np.abs(travel_rad).sum()))
