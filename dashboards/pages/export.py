"""The current filter as a split."""

from drivehouse.dashboards.filters import choose_dataset, choose_filter
from drivehouse.dashboards.source import Source


def show(source: Source) -> None:
    choose_filter(source, choose_dataset(source.datasets()))
