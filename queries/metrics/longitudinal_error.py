import numpy as np

from drivehouse.queries.metrics import Array, Forecasts, Metric
from drivehouse.queries.metrics._travel import errors_along_and_across_m


def longitudinal_error(forecasts: Forecasts) -> Array:
    along_m, _ = errors_along_and_across_m(forecasts)
    return forecasts.of_top_mode(np.abs(along_m).mean(axis=2))


METRIC = Metric(
    "longitudinal_error",
    "m",
    "The mean absolute error along the truth's direction of travel, of the mode that ade takes.",
    longitudinal_error,
)
