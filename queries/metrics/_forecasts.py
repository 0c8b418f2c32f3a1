"""What a metric is given: dense arrays, with every prediction at the truth's own times."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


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

    def of_top_mode(self, values: Array) -> Array:
        """(frames, modes) to (frames,): the most probable mode's value; without probabilities, the modes' mean."""
        return np.asarray(values.mean(axis=1) if self.probabilities is None else values[:, 0])
