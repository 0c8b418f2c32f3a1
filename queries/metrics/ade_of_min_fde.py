import numpy as np

from drivehouse.queries.metrics import Array, Forecasts, Metric


def ade_of_min_fde(forecasts: Forecasts) -> Array:
    # Of modes that end equally near, the first counts, which is the more probable.
    nearest = np.arange(len(forecasts.times_s)), forecasts.final_errors_m.argmin(axis=1)
    return np.asarray(forecasts.mean_errors_m[nearest])


METRIC = Metric("ade_of_min_fde", "m", "The ade of the mode that ends nearest: Argoverse's minADE.", ade_of_min_fde)
