import numpy as np

from drivehouse.queries.metrics import Array, Forecasts, Metric, Points
from drivehouse.queries.metrics._travel import MIN_MOVING_SPEED_MPS, steps


def heading_error(forecasts: Forecasts) -> Array:
    times_s = forecasts.times_s[:, None]
    true, truth_moves = steps(Points(*(values[:, None] for values in forecasts.truth)), times_s)
    given, moves = steps(forecasts.predicted, times_s)
    angles_rad = np.arctan2(true.x_m * given.y_m - true.y_m * given.x_m, true.x_m * given.x_m + true.y_m * given.y_m)
    return forecasts.mean_of_top_mode(np.abs(angles_rad), where=moves & truth_moves)


METRIC = Metric(
    "heading_error",
    "rad",
    "The mean absolute difference of directions of travel, of the mode that ade takes, over the steps in which both "
    f"move at {MIN_MOVING_SPEED_MPS:g} m/s or more. A frame without such a step is left out.",
    heading_error,
)
