"""The registry of path metrics. Each file here without a leading underscore declares one, as `METRIC`."""

import importlib
import pkgutil
from collections.abc import Collection, Mapping
from functools import cache

from drivehouse.queries.metrics._forecasts import TOLERANCE_S, Array, Forecasts, Points
from drivehouse.queries.metrics._metric import SHARE, Metric, quantile

__all__ = ["SHARE", "TOLERANCE_S", "Array", "Forecasts", "Metric", "Points", "default_metrics", "quantile", "registry"]


@cache
def registry() -> Mapping[str, Metric]:
    """Every metric by name: the default ones in their order, then the others."""
    files = (module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))
    metrics: list[Metric] = [importlib.import_module(f"{__name__}.{name}").METRIC for name in files]
    return {each.name: each for each in sorted(metrics, key=lambda each: (not each.place, each.place, each.name))}


def default_metrics(tables: Collection[str] = ()) -> list[Metric]:
    """Those that the leaderboard of a dataset with these tables shows, and that are stored. The first ranks."""
    return [metric for metric in registry().values() if metric.place and metric.tables.issubset(tables)]
