"""95% intervals that take the scene as the unit, since the frames of one clip are not independent.

Every statistic here is a function of sums over scenes, so leaving out one scene at a time (the jackknife)
gives its standard error exactly, with no resampling and no seed.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from drivehouse.queries.metrics import Array

Totals = Mapping[str, Array]  # Each array has one entry per scene. "n" counts its items.
Statistic = Callable[[Totals], Array]  # Elementwise, of summed totals.
Interval = tuple[float | None, float | None]


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float  # NaN where the scenes are too few to tell.
    scenes: int
    items: float
    scene_weight: float  # The share of all items that an item's own scene holds, on average.
    kurtosis: float  # Of the scenes' influences: large where a few scenes make up most of the variance.

    def symmetric(self) -> Interval:
        """For a difference."""
        if math.isnan(self.standard_error):
            return None, None
        margin = t_quantile(self.scenes - 1) * self.standard_error
        return self.value - margin, self.value + margin

    def of_shares(self) -> Interval:
        """For a difference of shares. Half a scene is added each way, since few scenes may show none by chance."""
        low, high = replace(self, standard_error=math.hypot(self.standard_error, self.scene_weight)).symmetric()
        return (None, None) if low is None or high is None else (max(low, -1.0), min(high, 1.0))

    def positive(self) -> Interval:
        """For a mean error, which has a long tail.

        The interval is symmetric in the logarithm, and has fewer degrees of freedom the more its variance
        rests on a few scenes. Without that, it covers 91% on 30 scenes.
        """
        if math.isnan(self.standard_error) or self.value <= 0:
            return self.symmetric()
        freedom = max(1, (self.scenes - 1) / max(1, self.kurtosis - 1))
        factor = math.exp(min(t_quantile(freedom) * self.standard_error / self.value, 100))
        return self.value / factor, self.value * factor

    def share(self) -> Interval:
        """For a figure from 0 to 1: Wilson's, for the independent trials that the error implies, at most the items."""
        if math.isnan(self.standard_error):
            return None, None
        spread = max(self.value * (1 - self.value), 0)
        trials = spread / max(self.standard_error**2, spread / self.items) if spread > 1e-12 else self.scenes
        weight = t_quantile(self.scenes - 1) ** 2 / trials
        centre = (self.value + weight / 2) / (1 + weight)
        margin = math.sqrt(weight * spread + weight**2 / 4) / (1 + weight)
        return max(centre - margin, 0), min(centre + margin, 1)


def t_quantile(freedom: float) -> float:
    """Student's t at 97.5%, from 1 degree of freedom up. Importing SciPy's takes as long as a whole leaderboard.

    With t = sqrt(freedom) * tan(angle), the density is cos(angle) ** (freedom - 1): smooth enough for Gauss's rule.
    """
    nodes, weights = _gauss_rule()
    area = 0.475 * math.sqrt(math.pi) * math.exp(math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2))
    angle, step = 0.0, area
    while step > 1e-9 * angle:  # The integral is concave, so Newton's steps never overshoot.
        angle += step
        step = (area - angle * (weights @ np.cos(angle * nodes) ** (freedom - 1))) / math.cos(angle) ** (freedom - 1)
    return math.sqrt(freedom) * math.tan(angle + step)


@cache
def _gauss_rule() -> tuple[Array, Array]:
    """Over 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(32)
    return (nodes + 1) / 2, weights / 2


def ratio(numerator: str, denominator: str = "n") -> Statistic:
    return lambda sums: sums[numerator] / sums[denominator]


def jackknife(totals: Totals, statistic: Statistic) -> Estimate:
    sums = {name: values.sum(keepdims=True) for name, values in totals.items()}
    with np.errstate(invalid="ignore", divide="ignore"):
        value = float(statistic(sums)[0])
        left_out = statistic({name: sums[name] - values for name, values in totals.items()})
        squares = (left_out - left_out.mean()) ** 2
        variance = float(squares.mean()) * (len(left_out) - 1)
        kurtosis = float((squares**2).mean() / squares.mean() ** 2) if variance > 1e-100 else 1.0
    standard_error = math.sqrt(variance) if len(left_out) > 1 and math.isfinite(variance) else math.nan
    return Estimate(value, standard_error, len(left_out), float(sums["n"][0]), _scene_weight(totals), kurtosis)


def _scene_weight(totals: Totals) -> float:
    return float(((totals["n"] / totals["n"].sum()) ** 2).sum())


@dataclass(frozen=True)
class Sample:
    """What a figure is computed from."""

    scenes: Array  # A hash of each scene's id, in order.
    totals: Totals
    statistic: Statistic

    def estimate(self) -> Estimate:
        return jackknife(self.totals, self.statistic)

    def minus(self, other: "Sample") -> Estimate:
        """A scene that both hold is left out of both at once, so the difference is paired as far as they overlap."""
        scenes = np.union1d(self.scenes, other.scenes)
        sides = {"first": self, "second": other}
        totals = {
            f"{side} {name}": np.bincount(np.searchsorted(scenes, sample.scenes), values, len(scenes))
            for side, sample in sides.items()
            for name, values in sample.totals.items()
        }

        def difference(sums: Totals) -> Array:
            first, second = (
                sample.statistic({name: sums[f"{side} {name}"] for name in sample.totals})
                for side, sample in sides.items()
            )
            return first - second

        estimate = jackknife(totals | {"n": totals["first n"] + totals["second n"]}, difference)
        estimate = replace(estimate, scenes=min(len(self.scenes), len(other.scenes)))
        if len(scenes) > estimate.scenes:  # Either may show no difference by chance.
            return replace(estimate, scene_weight=math.hypot(_scene_weight(self.totals), _scene_weight(other.totals)))
        return estimate


def with_interval(name: str, value: float | None, interval: Interval) -> dict[str, float | None]:
    return {name: value, f"{name}_low": interval[0], f"{name}_high": interval[1]}
