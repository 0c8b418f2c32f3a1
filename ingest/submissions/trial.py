"""Lays a sample of a model's paths against the truth, under any reading of their numbers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from drivehouse.ingest.parsing.blocks import Block, Habits, blocks_of
from drivehouse.ingest.parsing.columns import Faults, codes_of, list_lengths, mask, offsets_of
from drivehouse.ingest.parsing.conventions import Conventions
from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.queries.facts import Facts

SAMPLED_BYTES, SAMPLED_MODES = 2_400_000, 2000
_GRID_POINTS = 8
MOVES_M = 1.0  # On average. A car that stands fits every reading.
WITHOUT_FIRST = "without their first point, which looks like the present"
_NEST = "Write each point as a list of its own, [x, y]"
# Readings that no option gives: what is done to each mode's numbers, and what the user must do.
REWRITES: dict[str, tuple[Callable[[Array], Array], str]] = {
    WITHOUT_FIRST: (
        lambda each: each[:, 1:],
        "Remove that point, or give t",
    ),
    "with x pointing backwards": (lambda each: each[..., :2] * (-1, 1), "Negate x"),
    "with the axes swapped and y pointing backwards": (
        lambda each: each[..., 1::-1] * (-1, 1),
        "Write x forward and y left",
    ),
    "in a camera's axes, with z forward": (lambda each: each[..., ::-2] * (1, -1), "Write each point as [z, -x]"),
    "as [t, x, y]": (lambda each: each[..., 1:], "Write each point as [x, y], and the times in a field t"),
    "as a flat list of pairs": (lambda each: _regrouped(each, 2), _NEST),
    "as a flat list of triples": (lambda each: _regrouped(each, 3), _NEST),
    "as every x and then every y": (lambda each: _regrouped(each, 2).reshape(len(each), 2, -1).swapaxes(1, 2), _NEST),
}


def _regrouped(numbers: Array, width: int) -> Array:
    flat = numbers.reshape(len(numbers), -1)
    return flat[:, : flat.shape[1] // width * width].reshape(len(numbers), -1, width)


@dataclass(frozen=True)
class Sample:
    modes: pa.Table  # As parsed, with the columns `item` and `scene`.
    truth: pa.StructArray  # One path per mode.


def sample_of(modes: pa.Table, truth: pa.Table, first_item: int, share: float) -> Sample:
    """About `share` of the frames, chosen by a hash so that no pattern in the rows is followed."""
    items = np.asarray(modes["item"]).astype(np.int64)
    rows = np.flatnonzero((items * 2_654_435_761 % 2**32 < share * 2**32) & mask(modes["fault"].is_null()))
    column = "future" if "future" in truth.column_names else "path"
    own = truth.select(["scene_id", column]).take(items[rows] - first_item)
    kept = modes.select(
        ["item", "input", "variant", "numbers", "width", "t", "heading", "third_is_heading", "weight", "fault"]
    )
    return Sample(kept.take(rows).append_column("scene", own["scene_id"]), own[column].combine_chunks())


@dataclass(frozen=True)
class Candidate:
    conventions: Conventions
    ignores_times: bool = False
    rewrite: str | None = None


@dataclass(frozen=True)
class _Placed:
    """Each mode at the grid's times, as x + iy in metres. It stays at its last point where it is not `defined`."""

    at_m: Array
    defined: Array


def by_input(samples: Sequence[Sample], min_scenes: int) -> Iterator[tuple[int, Sample]]:
    """The part of each input, where there are several, and it has enough scenes to be judged alone."""
    modes, truth = pa.concat_tables(each.modes for each in samples), pa.concat_arrays([each.truth for each in samples])
    inputs, scenes = np.asarray(modes["input"]), codes_of(modes["scene"])
    for each in np.unique(inputs).tolist():
        if not (is_own := inputs == each).all() and len(np.unique(scenes[is_own])) >= min_scenes:
            yield each, Sample(modes.filter(is_own), truth.filter(is_own))


def _interpolated(times_s: Array, points_m: Array, grid_s: Array) -> _Placed:
    """From the origin at t = 0. `times_s` has a row for each path, or one for all."""
    is_after = times_s > 0
    times_s, points_m = (np.pad(np.where(is_after, each, 0), ((0, 0), (1, 0))) for each in (times_s, points_m))
    times_s = np.maximum.accumulate(times_s, axis=1)
    after = (times_s[:, :, None] < grid_s).sum(axis=1).clip(1, times_s.shape[1] - 1)
    (t0, t1), (p0, p1) = (
        [np.take_along_axis(each, at, axis=1) for at in (after - 1, after)] for each in (times_s, points_m)
    )
    at_m = p0 + (p1 - p0) * np.nan_to_num((grid_s - t0) / (t1 - t0)).clip(0, 1)
    return _Placed(at_m, np.broadcast_to(times_s[:, -1:] >= grid_s - 0.001, at_m.shape))


def _true_places(paths: pa.StructArray, grid_s: Array) -> _Placed:
    times, x, y = paths.flatten()[:3]
    lengths = list_lengths(times)
    if not lengths.any():
        return _Placed(np.zeros((len(paths), len(grid_s)), complex), np.zeros((len(paths), len(grid_s)), bool))
    places = (offsets_of(lengths)[:-1, None] + np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)).clip(0)
    times_s, x_m, y_m = (np.asarray(each.flatten(), dtype=float)[places] for each in (times, x, y))
    return _interpolated(np.where(lengths[:, None] > 0, times_s, 0), x_m + 1j * y_m, grid_s)


class Trial:
    """A sample of one model's frames, and how far each reading puts them from the truth."""

    def __init__(self, samples: Sequence[Sample], given: Conventions, habits: Habits, facts: Facts) -> None:
        modes = pa.concat_tables(sample.modes for sample in samples).combine_chunks()
        self.horizon_s, self.truth_rate_hz = facts.horizon_s or 1, facts.rate_hz or 1
        steps = max(1, round(self.horizon_s * self.truth_rate_hz))
        self._grid_s = (
            np.unique(np.ceil(np.arange(1, _GRID_POINTS + 1) * steps / _GRID_POINTS)) * self.horizon_s / steps
        )
        self.truth = _true_places(pa.concat_arrays([sample.truth for sample in samples]), self._grid_s)
        self.blocks: list[Block] = list(blocks_of(modes, habits, Faults(len(modes))))
        self._frames = codes_of(modes["item"], modes["variant"])
        self._scenes = np.zeros(self._frames.max() + 1, dtype=int)
        self._scenes[self._frames] = codes_of(modes["scene"])
        # As for ade: the most probable mode, or else all of them.
        weights = np.nan_to_num(np.asarray(modes["weight"]), nan=0, posinf=0)
        best = np.full(len(self._scenes), -np.inf)
        np.maximum.at(best, self._frames, weights)
        self._counts = weights == best[self._frames]
        self.given = Candidate(given)
        self._placed: dict[Candidate, _Placed] = {}

    @property
    def usual(self) -> Block:
        return max(self.blocks, key=lambda block: len(block.modes))

    def placed(self, candidate: Candidate) -> _Placed:
        if candidate not in self._placed:
            at_m, defined = np.full(self.truth.at_m.shape, np.nan, complex), np.zeros(self.truth.at_m.shape, bool)
            for block in self.blocks:
                numbers = REWRITES[candidate.rewrite][0](block.numbers) if candidate.rewrite else block.numbers
                numbers = numbers if block.stated_times_s is None else numbers[:, : block.numbers.shape[1]]
                if numbers.shape[1] and numbers.shape[2] > 1:
                    stated_s = None if candidate.ignores_times else block.stated_times_s
                    times_s = replace(block, numbers=numbers, stated_times_s=stated_s).times_s(
                        candidate.conventions.rate_hz
                    )
                    x_m, y_m = candidate.conventions.positions(
                        numbers[..., 0], numbers[..., 1], times_s[:, : numbers.shape[1]]
                    )
                    own = _interpolated(times_s[:, : numbers.shape[1]], x_m + 1j * y_m, self._grid_s)
                    at_m[block.modes], defined[block.modes] = own.at_m, own.defined
            self._placed[candidate] = _Placed(at_m, defined & np.isfinite(at_m))
        return self._placed[candidate]

    def shared(self, *candidates: Candidate) -> Array:
        """The points at which the readings can be compared. One that has none of its own does not narrow them."""
        first, *others = map(self.placed, candidates)
        points = self.truth.defined & first.defined & self._counts[:, None]
        for other in others:
            points = points & np.isfinite(other.at_m) & (other.defined | ~other.defined.any(axis=1, keepdims=True))
        return np.asarray(points)

    def per_frame(self, distances_m: Array, points: Array) -> Array:
        """The mean over those points; NaN for a frame without any."""
        sums = np.bincount(self._frames, np.where(points, distances_m, 0).sum(axis=1))
        return np.asarray(sums / np.bincount(self._frames, points.sum(axis=1)))

    def errors_m(self, candidate: Candidate, points: Array, factor: float = 1) -> Array:
        return self.per_frame(np.abs(self.placed(candidate).at_m * factor - self.truth.at_m), points)

    def reach(self, candidate: Candidate) -> float:
        """How many times as far as the truth it usually goes."""
        points = self.shared(candidate)
        true_m = self.per_frame(np.abs(self.truth.at_m), points)
        return median((self.per_frame(np.abs(self.placed(candidate).at_m), points) / true_m)[true_m > MOVES_M])

    def surprise(self, gains_m: Array, frames: Array) -> float:
        """By how many standard deviations the scenes that gain outnumber those that lose."""
        by_scene = np.sign(np.bincount(self._scenes[frames], np.sign(gains_m[frames])))
        return float(by_scene.sum() / np.sqrt(max(1, np.abs(by_scene).sum())))


def median(values: Array) -> float:
    return float(np.median(values)) if len(values) else np.nan
