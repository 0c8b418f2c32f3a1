import numpy as np

from drivehouse.queries.metrics import Array, Forecasts, Metric


def brier_min_fde(forecasts: Forecasts) -> Array:
    assert forecasts.probabilities is not None
    # Of modes that end equally near, the first counts, which is the more probable.
    nearest = np.arange(len(forecasts.times_s)), forecasts.final_errors_m.argmin(axis=1)
    share = forecasts.probabilities[nearest] / forecasts.probabilities.sum(axis=1)
    return np.asarray(forecasts.final_errors_m[nearest] + (1 - share) ** 2)


METRIC = Metric(
    "brier_min_fde",
    "m",
    "min_fde + (1 - p)^2, where p is that mode's share of the kept modes' probability.",
    brier_min_fde,
    needs=("probabilities",),
    is_for_modes=True,
    place=6,
)
