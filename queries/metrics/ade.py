from drivehouse.queries.metrics import Array, Forecasts, Metric


def ade(forecasts: Forecasts) -> Array:
    return forecasts.of_top_mode(forecasts.mean_errors_m)


METRIC = Metric(
    "ade",
    "m",
    "The mean xy distance at the truth's times, of the most probable mode (without probabilities, of all modes).",
    ade,
    place=1,
)
