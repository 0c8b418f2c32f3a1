"""What the metrics of a path among its surroundings share."""

from collections.abc import Callable

import numpy as np

from drivehouse.queries.geometry.surroundings import Surroundings
from drivehouse.queries.metrics._forecasts import Array, Forecasts


def unless_recorded(forecasts: Forecasts, offends: Callable[[Surroundings, Array, Array], Array]) -> Array:
    """For the mode that `ade` takes, whether it offends where the recorded future does not.

    `offends` takes (frames, times) places and times, and gives 1, 0 or NaN for each frame.
    """
    around, times_s = forecasts.surroundings, forecasts.times_s
    assert around is not None
    x_m, y_m = forecasts.predicted
    modes = range(forecasts.judged_modes)
    values: Array = np.mean([offends(around, x_m[:, mode] + 1j * y_m[:, mode], times_s) for mode in modes], axis=0)
    if len(rows := np.flatnonzero(values > 0)):
        values[rows] *= 1 - offends(
            around[rows], forecasts.truth.x_m[rows] + 1j * forecasts.truth.y_m[rows], times_s[rows]
        )
    return values
