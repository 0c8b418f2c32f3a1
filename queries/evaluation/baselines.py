"""The paths that extrapolate a frame's past. Their SQL twins are the macros of the same names."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from drivehouse.queries.evaluation.path_columns import PathColumn
from drivehouse.queries.metrics import Array, Points
from drivehouse.queries.metrics._travel import MIN_MOVING_SPEED_MPS


class Motion:
    """How each frame's past ends. Without a past, it stands still."""

    def __init__(self, past: PathColumn | None, frames: int) -> None:
        self._past, self._frames = past, frames

    def _step(self, field: str, back: int) -> Array:
        if self._past is None:
            return np.full(self._frames, np.nan)
        return self._past.point(field, -back) - self._past.point(field, -back - 1)

    @cached_property
    def last_step(self) -> tuple[Array, Array, Array]:
        """In seconds, and in metres along x and y."""
        return self._step("t", 1), self._step("x", 1), self._step("y", 1)

    @cached_property
    def turn_rate_radps(self) -> Array:
        """From the headings where they are known, else from the last two steps."""
        (dt2, dx2, dy2), (dt1, dx1, dy1) = self.last_step, (self._step(field, 2) for field in "txy")
        turned = self._step("heading", 1)
        by_heading = np.arctan2(np.sin(turned), np.cos(turned)) / dt2
        by_steps = np.arctan2(dx1 * dy2 - dy1 * dx2, dx1 * dx2 + dy1 * dy2) / ((dt1 + dt2) / 2)
        steers = np.minimum(np.hypot(dx1, dy1) / dt1, np.hypot(dx2, dy2) / dt2) >= MIN_MOVING_SPEED_MPS
        return np.where(np.isnan(by_heading), np.where(steers, by_steps, 0), by_heading)


def constant_velocity(motion: Motion, frames: Array, times_s: Array) -> Points:
    step_s, *step_m = (values[frames, None] for values in motion.last_step)
    return Points(*(np.nan_to_num(along_m / step_s) * times_s for along_m in step_m))


def constant_turn_rate(motion: Motion, frames: Array, times_s: Array) -> Points:
    """Exact on a circle, where a chord's length goes as sin(rate * t / 2) and it points along its middle's heading."""
    step_s, dx_m, dy_m, rate = (values[frames, None] for values in (*motion.last_step, motion.turn_rate_radps))
    turns = np.abs(rate) >= 1e-9
    chord_m = np.hypot(dx_m, dy_m) / np.where(turns, np.sin(rate * step_s / 2), 1) * np.sin(rate * times_s / 2)
    direction = np.arctan2(dy_m, dx_m) + rate * (step_s + times_s) / 2
    straight = constant_velocity(motion, frames, times_s)
    return Points(
        np.where(turns, chord_m * np.cos(direction), straight.x_m),
        np.where(turns, chord_m * np.sin(direction), straight.y_m),
    )


PATH_BASELINES: dict[str, Callable[[Motion, Array, Array], Points]] = {
    "constant_velocity": constant_velocity,
    "constant_turn_rate": constant_turn_rate,
}
