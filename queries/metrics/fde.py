from drivehouse.queries.metrics import Array, Forecasts, Metric


def fde(forecasts: Forecasts) -> Array:
    return forecasts.of_top_mode(forecasts.final_errors_m)


METRIC = Metric("fde", "m", "The distance at the last of those times, of the mode that ade takes.", fde, place=2)
