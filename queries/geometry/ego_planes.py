"""Between a scene's world frame and the ego frames of its moments, for points that have no height."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drivehouse.queries.geometry.ragged import Array

COLUMNS = ("x", "y", "qx", "qy", "qz", "qw", "slope_x", "slope_y")  # Of the table origins.


@dataclass(frozen=True)
class EgoPlanes:
    """A point is taken to lie on the plane of the road ahead, and is then turned by the full 3-D rotation."""

    origins_m: Array
    of_world_x: Array  # What one metre along the world's x is in each ego frame.
    of_world_y: Array

    @classmethod
    def of(cls, origins: Any) -> "EgoPlanes":
        """From an Arrow table with `COLUMNS`."""
        x_m, y_m, qx, qy, qz, qw, slope_x, slope_y = (origins[name].to_numpy() for name in COLUMNS)
        of_x = (1 - 2 * (qy * qy + qz * qz)) + 2j * (qx * qy - qz * qw)
        of_y = 2 * (qx * qy + qz * qw) + 1j * (1 - 2 * (qx * qx + qz * qz))
        of_z = 2 * (qx * qz - qy * qw) + 2j * (qy * qz + qx * qw)
        return cls(x_m + 1j * y_m, of_x + slope_x * of_z, of_y + slope_y * of_z)

    def __getitem__(self, rows: Any) -> "EgoPlanes":
        """Index it so that it broadcasts over the points, as in planes[rows, None]."""
        return EgoPlanes(self.origins_m[rows], self.of_world_x[rows], self.of_world_y[rows])

    def direction_in_ego(self, world: Array) -> Array:
        return np.asarray(world.real * self.of_world_x + world.imag * self.of_world_y)

    def direction_in_world(self, ego: Array) -> Array:
        area = (self.of_world_x.conj() * self.of_world_y).imag
        of_ego_x = (self.of_world_y.imag - 1j * self.of_world_x.imag) / area
        of_ego_y = (1j * self.of_world_x.real - self.of_world_y.real) / area
        return np.asarray(ego.real * of_ego_x + ego.imag * of_ego_y)

    def to_ego(self, world_m: Array) -> Array:
        return self.direction_in_ego(world_m - self.origins_m)

    def to_world(self, ego_m: Array) -> Array:
        return np.asarray(self.origins_m + self.direction_in_world(ego_m))
