"""95% intervals that take the scene as the unit, since the frames of one clip are not independent.

Every statistic here is a function of sums over scenes, so leaving out one scene at a time (the jackknife)
gives its standard error exactly, with no resampling and no seed.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Totals = Mapping[str, Array]  # Each array has one entry per scene.
Statistic = Callable[[Totals], Array]  # Elementwise, of summed totals.
Interval = tuple[float | None, float | None]


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float  # NaN where the scenes are too few to tell.
    scenes: int
    kurtosis: float  # Of the scenes' influences: large where a few scenes make up most of the variance.

    def symmetric(self) -> Interval:
        """For a difference."""
        if math.isnan(self.standard_error):
            return None, None
        margin = _t_quantile(self.scenes - 1) * self.standard_error
        return self.value - margin, self.value + margin

    def of_shares(self, *items: int) -> Interval:
        """For a difference of shares. Half an item is added each way, since few items may show none by chance."""
        variance = self.standard_error**2 + sum(1 / count**2 for count in items)
        low, high = replace(self, standard_error=math.sqrt(variance)).symmetric()
        return (None, None) if low is None or high is None else (max(low, -1.0), min(high, 1.0))

    def positive(self) -> Interval:
        """For a mean error, which has a long tail.

        The interval is symmetric in the logarithm, and has fewer degrees of freedom the more its variance
        rests on a few scenes. Without that, it covers 91% on 30 scenes.
        """
        if math.isnan(self.standard_error) or self.value <= 0:
            return self.symmetric()
        freedom = max(1, (self.scenes - 1) / max(1, self.kurtosis - 1))
        factor = math.exp(min(_t_quantile(freedom) * self.standard_error / self.value, 100))
        return self.value / factor, self.value * factor

    def share(self) -> Interval:
        """For a figure from 0 to 1: Wilson's interval, for as many independent trials as the error implies."""
        if math.isnan(self.standard_error):
            return None, None
        spread = max(self.value * (1 - self.value), 0)
        if spread > 1e-12 and self.standard_error <= 1e-12:
            return self.value, self.value  # Such as the mean recall of a constant answer.
        trials = spread / self.standard_error**2 if spread > 1e-12 else self.scenes
        weight = _t_quantile(self.scenes - 1) ** 2 / trials
        centre = (self.value + weight / 2) / (1 + weight)
        margin = math.sqrt(weight * spread + weight**2 / 4) / (1 + weight)
        return max(centre - margin, 0), min(centre + margin, 1)


def _t_quantile(degrees_of_freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975))


def ratio(numerator: str, denominator: str = "n") -> Statistic:
    return lambda sums: sums[numerator] / sums[denominator]


def jackknife(totals: Totals, statistic: Statistic, scenes: int | None = None) -> Estimate:
    """`scenes` sets the degrees of freedom, where they are fewer than the rows of `totals`."""
    sums = {name: values.sum(keepdims=True) for name, values in totals.items()}
    with np.errstate(invalid="ignore", divide="ignore"):
        value = float(statistic(sums)[0])
        left_out = statistic({name: sums[name] - values for name, values in totals.items()})
        squares = (left_out - left_out.mean()) ** 2
        variance = float(squares.mean()) * (len(left_out) - 1)
        kurtosis = float((squares**2).mean() / squares.mean() ** 2) if variance > 1e-100 else 1.0
    scenes = len(left_out) if scenes is None else scenes
    standard_error = math.sqrt(variance) if scenes > 1 and math.isfinite(variance) else math.nan
    return Estimate(value, standard_error, scenes, kurtosis)


def with_interval(name: str, value: float, interval: Interval) -> dict[str, float | None]:
    return {name: value, f"{name}_low": interval[0], f"{name}_high": interval[1]}
