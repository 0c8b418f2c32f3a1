import numpy as np

from drivehouse.queries.metrics import Array, Forecasts, Metric
from drivehouse.queries.metrics._travel import errors_along_and_across_m


def lateral_error(forecasts: Forecasts) -> Array:
    _, across_m = errors_along_and_across_m(forecasts)
    return forecasts.of_top_mode(np.abs(across_m).mean(axis=2))


METRIC = Metric(
    "lateral_error",
    "m",
    "The mean absolute error across the truth's direction of travel, of the mode that ade takes.",
    lateral_error,
)
