"""What a file's numbers mean, and how they become metres forward and left at seconds from the frame."""

from dataclasses import dataclass

import numpy as np

from drivehouse.ingest.parsing.path_arrays import Array, mirrored
from drivehouse.queries.errors import DrivehouseError, unknown_name

POINT_KINDS = ("positions", "steps", "speed-curvature")
Y_LEFT, Y_RIGHT, X_RIGHT, X_LEFT = "y-left", "y-right", "x-right", "x-left"


@dataclass(frozen=True)
class Conventions:
    rate_hz: float | None = None
    points: str = "positions"
    axes: str = Y_LEFT
    scale: float = 1  # Metres per unit of length.

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not (isinstance(self.rate_hz, int | float) and 0.001 <= self.rate_hz <= 500):
            raise DrivehouseError(f"--rate {self.rate_hz}: give points per second, from 0.001 to 500.")
        if self.points not in POINT_KINDS:
            raise unknown_name("kind of --points", str(self.points), POINT_KINDS)
        if not (isinstance(self.scale, int | float) and 1e-6 <= self.scale <= 1e6):
            raise DrivehouseError(f"--scale {self.scale}: give metres per unit, such as 0.01 for centimetres.")
        if self.points == "speed-curvature" and self.axes in (X_RIGHT, X_LEFT):
            raise DrivehouseError(f"Speed and curvature have no x, so --{self.axes} does not apply to them.")

    @classmethod
    def of_options(
        cls, rate: float | None, points: str, scale: float, *, y_right: bool, x_right: bool, x_left: bool
    ) -> "Conventions":
        axes = [name for name, given in ((Y_RIGHT, y_right), (X_RIGHT, x_right), (X_LEFT, x_left)) if given]
        if len(axes) > 1:
            raise DrivehouseError(f"Give only one of --{' and --'.join(axes)}.")
        rate, scale = rate if rate is None else np.asarray(rate).tolist(), np.asarray(scale).tolist()
        return cls(rate, str(points).replace("_", "-"), axes[0] if axes else Y_LEFT, scale)

    def positions(self, first: Array, second: Array, times_s: Array) -> tuple[Array, Array]:
        """x and y in metres, from each point's first and second number. All are (paths, points), or broadcast."""
        first, second = np.ascontiguousarray(first), np.ascontiguousarray(second)
        with np.errstate(invalid="ignore", over="ignore"):
            if self.points == "speed-curvature":
                step_m = first * self.scale * np.diff(np.maximum(times_s, 0), prepend=0)
                turn_rad = second * step_m
                heading_rad = np.cumsum(turn_rad, axis=1) - turn_rad
                first, second = step_m * np.cos(heading_rad), step_m * np.sin(heading_rad)
            elif self.scale != 1:
                first, second = first * self.scale, second * self.scale
            if self.points != "positions":
                first, second = (np.cumsum(np.where(times_s > 0, each, 0), axis=1) for each in (first, second))
        forward, aside = (second, first) if self.axes in (X_RIGHT, X_LEFT) else (first, second)
        return forward, mirrored(aside) if self.axes in (Y_RIGHT, X_RIGHT) else aside

    def heading(self, angle_rad: Array) -> Array:
        """From an angle that runs from the file's x axis towards its y axis."""
        if self.axes in (X_RIGHT, X_LEFT):
            return wrapped((angle_rad - np.pi / 2) * (1 if self.axes == X_RIGHT else -1))
        return mirrored(angle_rad) if self.axes == Y_RIGHT else angle_rad


def wrapped(angle_rad: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray((angle_rad + np.pi) % (2 * np.pi) - np.pi)
