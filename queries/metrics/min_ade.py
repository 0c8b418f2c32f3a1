import numpy as np

from drivehouse.queries.metrics import Array, Forecasts, Metric


def min_ade(forecasts: Forecasts) -> Array:
    return np.asarray(forecasts.mean_errors_m.min(axis=1))


METRIC = Metric("min_ade", "m", "The smallest ade of any mode.", min_ade, is_for_modes=True, place=3)
