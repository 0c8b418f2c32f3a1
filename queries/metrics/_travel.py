"""Directions of travel. That at a point is the direction of the step that leads to it."""

import numpy as np

from drivehouse.queries.metrics._forecasts import Array, Forecasts, Points

MIN_MOVING_SPEED_MPS = 0.5  # Slower steps have no reliable direction.


def steps(points: Points, times_s: Array) -> tuple[Points, Array]:
    """The (..., times) step to each point, the first from the origin; and whether it counts as moving."""
    dx_m, dy_m, dt_s = (np.diff(values, prepend=0) for values in (*points, times_s))
    return Points(dx_m, dy_m), dx_m * dx_m + dy_m * dy_m >= (MIN_MOVING_SPEED_MPS * dt_s) ** 2


def errors_along_and_across_m(forecasts: Forecasts) -> tuple[Array, Array]:
    """(frames, modes, times). A truth that stands keeps its last direction, which at first is straight ahead."""
    step, moves = steps(forecasts.truth, forecasts.times_s)
    last_move = np.maximum.accumulate(np.where(moves, np.arange(moves.shape[1]), -1), axis=1)
    direction_rad = np.take_along_axis(np.arctan2(step.y_m, step.x_m), last_move, axis=1) * (last_move >= 0)
    cos, sin = np.cos(direction_rad)[:, None], np.sin(direction_rad)[:, None]
    dx_m, dy_m = (given - true[:, None] for given, true in zip(forecasts.predicted, forecasts.truth, strict=True))
    return dx_m * cos + dy_m * sin, dy_m * cos - dx_m * sin
