"""Scores frames in memory: Arrow columns of paths in, each frame's status and metrics out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from drivehouse.queries.evaluation.baselines import PATH_BASELINES, Motion, constant_velocity
from drivehouse.queries.evaluation.path_columns import PathColumn, positions_at
from drivehouse.queries.geometry.surroundings import Surroundings
from drivehouse.queries.metrics import TOLERANCE_S, Array, Forecasts, Metric, Points

STATUSES = ("ok", "missing", "invalid", "too_short", "no_truth")
_OK, _MISSING, _INVALID, _TOO_SHORT, _NO_TRUTH = range(len(STATUSES))
_POINTS_PER_BLOCK = 100_000  # So that the work stays in the processor's cache.

AsGiven = Callable[[Array], tuple[Array, Points]]


@dataclass(frozen=True)
class Answers:
    """What one model gave for each frame of the truth."""

    modes: Array
    end_s: Array  # Where its shortest mode ends; NaN where one is invalid.
    has_probabilities: Array
    most_points: int
    # For frames with equally many valid modes, and their truth's times: (frames, modes, times) points, and
    # (frames, modes) probabilities.
    at: Callable[[Array, Array], tuple[Points, Array]]
    as_given: AsGiven | None = None  # For such frames: see Forecasts.own_points.


class Truth:
    def __init__(self, future: Any, past: Any = None, surroundings: Surroundings | None = None) -> None:
        """The first two are Arrow columns of paths, with a row per frame."""
        self.surroundings = surroundings
        self.paths = PathColumn(future)
        self.motion = Motion(None if past is None else PathColumn(past), len(future))

    def baseline(self, name: str) -> Answers:
        def at(frames: Array, times_s: Array) -> tuple[Points, Array]:
            return _only_mode(PATH_BASELINES[name](self.motion, frames, times_s))

        ones = np.ones(len(self.paths.lengths), int)
        return Answers(ones, ones * np.inf, ones == 0, 0, at)

    def predicted(self, predictions: Any, truth_rows: Array, k: int | None = None) -> Answers:
        """From rows of the table predictions, in any order, and each one's row of the truth."""
        ranks, frame_count = predictions["mode_rank"].to_numpy(), len(self.paths.lengths)
        paths, probabilities = PathColumn(predictions["path"]), predictions["probability"].to_numpy()
        kept = np.flatnonzero(ranks <= (k or np.inf))
        kept = kept[np.argsort(truth_rows[kept] * (int(ranks.max(initial=0)) + 1) + ranks[kept], kind="stable")]
        modes = np.bincount(truth_rows[kept], minlength=frame_count)
        firsts, answered = np.cumsum(modes) - modes, np.flatnonzero(modes)
        end_s, has_probabilities = np.full(frame_count, np.nan), np.zeros(frame_count, bool)
        end_s[answered] = np.minimum.reduceat(paths.point("t", -1)[kept], firsts[answered])
        has_probabilities[answered] = ~np.isnan(probabilities[kept[firsts[answered]]])

        def rows_of(frames: Array) -> Array:
            return np.asarray(kept[firsts[frames, None] + np.arange(modes[frames[0]])])

        def as_given(frames: Array) -> tuple[Array, Points]:
            rows = rows_of(frames)
            times_s, *points = paths.padded(rows.ravel())
            times_s = np.where(np.arange(times_s.shape[1]) < paths.lengths[rows].reshape(-1, 1), times_s, np.nan)
            return times_s.reshape(*rows.shape, -1), Points(*(values.reshape(*rows.shape, -1) for values in points))

        def at(frames: Array, times_s: Array) -> tuple[Points, Array]:
            rows = rows_of(frames)
            times_s = times_s if len(times_s) == 1 else times_s.repeat(rows.shape[1], axis=0)
            points = positions_at(paths.padded(rows.ravel()), times_s)
            return Points(*(values.reshape(*rows.shape, -1) for values in points)), probabilities[rows]

        return Answers(modes, end_s, has_probabilities, int(paths.lengths.max(initial=0)), at, as_given)

    def score(
        self, answers: Answers, frames: Array, horizons_s: Sequence[float], metrics: Sequence[Metric]
    ) -> list[dict[str, Array]]:
        """For each horizon, the columns status (a position in STATUSES), k and each metric's, for these rows.

        A frame that the model failed has the values of constant velocity, and one with no truth has NaN.
        """
        metrics = list({metric.column: metric for metric in metrics}.values())
        first_s, last_s = self.paths.point("t", 0), self.paths.point("t", -1)
        statuses = [
            np.select(
                [
                    ~((last_s >= horizon_s - TOLERANCE_S) & (first_s <= horizon_s + TOLERANCE_S)),
                    answers.modes == 0,
                    np.isnan(answers.end_s),
                    answers.end_s < horizon_s - TOLERANCE_S,
                ],
                np.array([_NO_TRUTH, _MISSING, _INVALID, _TOO_SHORT], np.int8),
                np.int8(_OK),
            )
            for horizon_s in horizons_s
        ]
        columns = [{metric.column: np.full(len(last_s), np.nan) for metric in metrics} for _ in horizons_s]
        for is_answered in (True, False):
            wanted = [(status == _OK) == is_answered for status in statuses]
            wanted = [each & (status != _NO_TRUTH) for each, status in zip(wanted, statuses, strict=True)]
            measured = [metric for metric in metrics if is_answered or not metric.skips_failures]
            as_given = answers.as_given if is_answered else None
            for block in self._blocks(frames[np.any(wanted, axis=0)[frames]], answers if is_answered else None):
                whole = self._forecasts(block, answers if is_answered else None)
                for horizon_s, is_wanted, filled in zip(horizons_s, wanted, columns, strict=True):
                    within = (whole.times_s <= horizon_s + TOLERANCE_S).sum(axis=1)
                    points = np.minimum(within, self.paths.lengths[block]) * is_wanted[block]
                    for rows, forecasts in _cut(whole, points, block, as_given, self.surroundings):
                        for metric in measured:
                            filled[metric.column][block[rows]] = metric.values(forecasts)
        return [
            {name: values[frames] for name, values in ({"status": status, "k": answers.modes} | filled).items()}
            for status, filled in zip(statuses, columns, strict=True)
        ]

    def _blocks(self, frames: Array, answers: Answers | None) -> Iterator[Array]:
        """Runs of frames whose answers have one shape."""
        shapes = 2 * answers.modes[frames] + answers.has_probabilities[frames] if answers else np.full(len(frames), 2)
        points = max(int(self.paths.lengths.max(initial=1)), answers.most_points if answers else 0)
        for shape in np.flatnonzero(np.bincount(shapes)).tolist():
            alike, size = frames[shapes == shape], max(1, _POINTS_PER_BLOCK // (points * (shape // 2)))
            yield from (alike[start : start + size] for start in range(0, len(alike), size))

    def _forecasts(self, block: Array, answers: Answers | None) -> Forecasts:
        """Still padded. Without answers, constant velocity stands in, as a mode that is certain."""
        times_s, *truth = self.paths.padded(block)
        if answers is None:
            return Forecasts(times_s, Points(*truth), *_only_mode(constant_velocity(self.motion, block, times_s)))
        predicted, probabilities = answers.at(block, times_s)
        is_weighed = answers.has_probabilities[block[0]]
        return Forecasts(times_s, Points(*truth), predicted, probabilities if is_weighed else None)


def _only_mode(points: Points) -> tuple[Points, Array]:
    return Points(points.x_m[:, None], points.y_m[:, None]), np.ones((len(points.x_m), 1))


def _cut(
    whole: Forecasts, points: Array, frames: Array, as_given: AsGiven | None, around: Surroundings | None
) -> Iterator[tuple[Array | slice, Forecasts]]:
    """The frames that have each number of scored points, with only those points. A frame with none is left out."""
    times_s = np.broadcast_to(whole.times_s, whole.truth.x_m.shape)
    for count in np.flatnonzero(np.bincount(points)[1:]) + 1:
        rows = slice(None) if (points == count).all() else np.flatnonzero(points == count)
        truth, predicted = (Points(*(each[rows, ..., :count] for each in xy)) for xy in (whole.truth, whole.predicted))
        probabilities = None if whole.probabilities is None else whole.probabilities[rows]
        own = partial(as_given, frames[rows]) if as_given else None
        yield (
            rows,
            Forecasts(times_s[rows, :count], truth, predicted, probabilities, own, around and around[frames[rows]]),
        )
