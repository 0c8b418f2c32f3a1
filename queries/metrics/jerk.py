import numpy as np

from drivehouse.queries.metrics import Array, Forecasts, Metric, Points


def jerk(forecasts: Forecasts) -> Array:
    # Not at the truth's times: interpolation puts corners into a smooth path.
    times_s, derivatives = forecasts.own_points()
    for order in (1, 2, 3):  # Divided differences, which are exact for a cubic however its times are spaced.
        spans_s = (times_s[..., order:] - times_s[..., :-order]) / order
        derivatives = Points(*(np.diff(values) / spans_s for values in derivatives))
    sizes_mps3 = np.hypot(*derivatives)
    return forecasts.mean_of_top_mode(sizes_mps3, where=~np.isnan(sizes_mps3))


METRIC = Metric(
    "jerk",
    "m/s^3",
    "The mean size of the third derivative of the mode that ade takes, from its own points within the horizon. "
    "A frame with under four of them, or that the model failed, is left out.",
    jerk,
    skips_failures=True,
)
