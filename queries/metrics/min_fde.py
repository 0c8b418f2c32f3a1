import numpy as np

from drivehouse.queries.metrics import Array, Forecasts, Metric


def min_fde(forecasts: Forecasts) -> Array:
    return np.asarray(forecasts.final_errors_m.min(axis=1))


METRIC = Metric("min_fde", "m", "The smallest fde of any mode.", min_fde, is_for_modes=True, place=4)
