"""World poses to paths in the ego frames of any number of moments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array

MAX_GAP_S = 1.0  # Across a longer one, interpolation would invent the truth.


def is_gap(steps_s: Array) -> Array:
    return steps_s > MAX_GAP_S + 1e-6


def require_unit_length(quaternions: Array) -> None:
    if (np.abs(np.linalg.norm(quaternions, axis=1) - 1) > 0.1).any():
        raise BadValueError("fields qx, qy, qz, qw: a quaternion is not of unit length")


def headings_of(rotations: Array) -> Array:
    """Where the x axes of (..., 3, 3) rotations point, seen from above."""
    return np.asarray(np.arctan2(rotations[..., 1, 0], rotations[..., 0, 0]))


@dataclass(frozen=True)
class Stretch:
    """Two or more body-to-world poses in order of time."""

    times_s: Array
    world_m: Array  # (poses, 3)
    quaternions_xyzw: Array

    @cached_property
    def reach_s(self) -> float:
        """How far past its ends it may be extended: one sample interval, of which a dropout is none."""
        steps_s = np.diff(self.times_s)
        return float(min(steps_s.max(), 2 * np.median(steps_s)))

    def reaches(self, times_s: Array) -> Array:
        return np.asarray(np.abs(times_s - self._inside(times_s)) <= self.reach_s + 1e-9)

    def _inside(self, times_s: Array) -> Array:
        return np.asarray(np.clip(times_s, self.times_s[0], self.times_s[-1]))

    def _interpolated(self, times_s: Array) -> Array:
        return np.column_stack([np.interp(times_s, self.times_s, axis) for axis in self.world_m.T])

    def at(self, times_s: Array) -> tuple[Array, Rotation]:
        """(n, 3) positions, and n rotations."""
        inside_s = self._inside(times_s)
        overhang_s, world_m = times_s - inside_s, self._interpolated(inside_s)
        # Outside the poses, go on at the velocity over the nearest interval: one step alone can be 0.2 ms.
        inward_s = np.where(overhang_s > 0, -self.reach_s, self.reach_s)
        velocity_mps = (self._interpolated(inside_s + inward_s) - world_m) / inward_s[:, None]
        # Slerp's cost follows the poses that it is given, so give it only those beside a wanted time.
        after = np.searchsorted(self.times_s, inside_s).clip(1)
        used = np.union1d(after - 1, after)
        rotations = Slerp(self.times_s[used], Rotation.from_quat(self.quaternions_xyzw[used]))(inside_s)
        return world_m + velocity_mps * overhang_s[:, None], rotations

    def in_ego_frames(self, anchors_s: Array, offsets_s: Array) -> Array:
        """(4, anchors, offsets): x, y, z and heading, by the inverse of each anchor's full 3-D rotation."""
        times_s = anchors_s[:, None] + np.append(0, offsets_s)
        distinct_s, places = np.unique(times_s, return_inverse=True)
        world_m, rotations = self.at(distinct_s)
        world_m, matrices = world_m[places], rotations.as_matrix()
        anchors = matrices[places[:, 0]]
        ego_m = (world_m[:, 1:] - world_m[:, :1]) @ anchors
        forward = matrices[:, :, 0][places[:, 1:]] @ anchors
        poses = np.stack([*np.moveaxis(ego_m, -1, 0), np.arctan2(forward[..., 1], forward[..., 0])])
        poses[..., offsets_s == 0] = 0
        return poses
