"""What a metric is given: dense arrays, with every prediction at the truth's own times."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from drivehouse.queries.geometry.surroundings import Surroundings

Array = NDArray[Any]
TOLERANCE_S = 0.001  # Times that are this close are the same.


class Points(NamedTuple):
    x_m: Array
    y_m: Array


@dataclass(frozen=True)
class Forecasts:
    """Frames that have equally many modes and scored times. Nothing is padded, and every value is finite."""

    times_s: Array  # (frames, times), in (0, horizon]. Every path starts from the origin at 0.
    truth: Points  # (frames, times)
    predicted: Points  # (frames, modes, times), the most probable mode first.
    probabilities: Array | None = None  # (frames, modes); they need not add up to 1.
    # The prediction before it was put at the truth's times, if it was. See own_points.
    as_given: Callable[[], tuple[Array, Points]] | None = None
    surroundings: "Surroundings | None" = None  # Of these frames, where the dataset has tracks or a map.

    def own_points(self) -> tuple[Array, Points]:
        """(frames, modes, points) times and positions as the model gave them. Past the horizon, times are NaN."""
        times_s, points = self.as_given() if self.as_given else (self.times_s[:, None], self.predicted)
        return np.where(times_s <= self.times_s[:, -1:, None] + TOLERANCE_S, times_s, np.nan), points

    @cached_property
    def errors_m(self) -> Array:
        """(frames, modes, times) distances from the truth."""
        dx_m, dy_m = (given - true[:, None] for given, true in zip(self.predicted, self.truth, strict=True))
        errors_m: Array = np.sqrt(dx_m * dx_m + dy_m * dy_m)  # Several times faster than hypot.
        return errors_m

    @cached_property
    def mean_errors_m(self) -> Array:
        """(frames, modes)"""
        return np.asarray(np.einsum("fmt->fm", self.errors_m) / self.errors_m.shape[2])

    @property
    def final_errors_m(self) -> Array:
        """(frames, modes)"""
        return self.errors_m[:, :, -1]

    @property
    def judged_modes(self) -> int:
        """How many of the first modes `ade` takes: the most probable one, or all without probabilities."""
        return int(self.predicted.x_m.shape[1]) if self.probabilities is None else 1

    def of_top_mode(self, values: Array) -> Array:
        """(frames, modes) to (frames,): the most probable mode's value; without probabilities, the modes' mean."""
        return np.asarray(values.mean(axis=1) if self.probabilities is None else values[:, 0])

    def mean_of_top_mode(self, values: Array, where: Array) -> Array:
        """(frames, modes, times) to (frames,), over the marked values. NaN where the modes that count have none."""
        modes = slice(self.judged_modes)
        counts = where[:, modes].sum(axis=2)
        means = np.where(where, values, 0)[:, modes].sum(axis=2) / np.maximum(counts, 1)
        return np.asarray(means.sum(axis=1) / np.where(counts.any(axis=1), (counts > 0).sum(axis=1), np.nan))
