"""A scene's world poses, and the frames that are cut from them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from drivehouse.ingest.formats.drives.cut import Cut
from drivehouse.ingest.formats.drives.ego_frame import MAX_GAP_S, Stretch, is_gap, require_unit_length
from drivehouse.ingest.parsing.blocks import MAX_SPEED_MPS
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array, grid_paths

Tables = dict[str, dict[str, Any]]

_NOISE_M = 2.0  # Poses this far apart may be of one place, however close their times.
_JITTER_S = 0.1
_FRAMES_PER_BLOCK = 4096


@dataclass(frozen=True)
class PoseLog:
    """In order of time, with one pose to a microsecond."""

    start_ns: int  # Nanoseconds since 1970 do not fit a double, so times are counted from here.
    poses: Stretch
    rows: Array  # Each pose's place among those that were given.

    @classmethod
    def of(cls, times_ns: Array, world_m: Array, quaternions_xyzw: Array, start_ns: int | None = None) -> "PoseLog":
        """From poses in any order. Of several at one time, the first is kept."""
        if not len(times_ns):
            raise BadValueError("it holds no pose")
        if not (np.isfinite(world_m).all() and np.isfinite(quaternions_xyzw).all()):
            raise BadValueError("a pose has a value that is not a finite number")
        require_unit_length(quaternions_xyzw)
        _, rows, places = np.unique(times_ns // 1000, return_index=True, return_inverse=True)
        is_elsewhere = np.linalg.norm(world_m - world_m[rows[places]], axis=1) > _NOISE_M
        if is_elsewhere.sum() > max(2, 0.05 * len(rows)):
            raise BadValueError(
                f"{is_elsewhere.sum():,} poses repeat a time at another place. Give each drive or vehicle a scene_id "
                "of its own, and write times with all their digits"
            )
        start_ns = int(times_ns[rows[0]]) if start_ns is None else start_ns
        return cls(start_ns, Stretch((times_ns[rows] - start_ns) / 1e9, world_m[rows], quaternions_xyzw[rows]), rows)

    def _breaks(self) -> tuple[Array, Array]:
        """Which steps are gaps in time, and which are jumps, as when a car is localised anew."""
        steps_s, steps_m = np.diff(self.poses.times_s), np.linalg.norm(np.diff(self.poses.world_m, axis=0), axis=1)
        # In a log that is kept at the slowest rate, a tick that comes a little late is no gap.
        is_slowest = len(steps_s) > 0 and abs(np.median(steps_s) - MAX_GAP_S) < _JITTER_S
        return is_gap(steps_s - is_slowest * _JITTER_S), steps_m > MAX_SPEED_MPS * steps_s + _NOISE_M

    @cached_property
    def stretches(self) -> list[Stretch]:
        """The parts between its gaps and jumps."""
        whole, ends = self.poses, np.flatnonzero(np.logical_or(*self._breaks())) + 1
        parts = (slice(start, stop) for start, stop in pairwise([0, *ends, len(self.rows)]) if stop - start > 1)
        return [Stretch(whole.times_s[part], whole.world_m[part], whole.quaternions_xyzw[part]) for part in parts]

    def why_no_frame(self, cut: Cut) -> str:
        gaps, jumps = self._breaks()
        if 2 * gaps.sum() > len(gaps):
            step_s = np.median(np.diff(self.poses.times_s))
            return f"its poses are {step_s:g} s apart, and no path bridges over {MAX_GAP_S:g} s. Check the time's unit"
        if 2 * jumps.sum() > len(jumps):
            return f"it moves faster than {MAX_SPEED_MPS} m/s. Check the time's unit, and give metres or --scale"
        longest_s = max((np.ptp(each.times_s) for each in self.stretches), default=0)
        advice = "Check the time's unit" if longest_s < 1 else "See --past and --future"
        return f"it runs for {longest_s:g} s without a gap or jump, and {cut.needs}. {advice}"

    def cut(self, cut: Cut, span_s: tuple[float, float] = (-np.inf, np.inf)) -> list[Tables]:
        """Runs of rows of frames, trajectories and origins, without their scene_id.

        Frames lie at the multiples of `every_s` on the source's clock whose whole past and future lie within one
        stretch, and within `span_s`.
        """
        every_us, runs = round(cut.every_s * 1e6), []
        for stretch in self.stretches:
            first_s = max(stretch.times_s[0], span_s[0]) + cut.past_s
            last_s = min(stretch.times_s[-1], span_s[1]) - cut.future_s
            first_us, last_us = ((self.start_ns + round(each * 1e9) + 500) // 1000 for each in (first_s, last_s))
            frames_us = np.arange(-(-first_us // every_us), last_us // every_us + 1) * every_us
            for start in range(0, len(frames_us), _FRAMES_PER_BLOCK):
                block_us = frames_us[start : start + _FRAMES_PER_BLOCK]
                runs.append(_tables(stretch, block_us, (block_us * 1000 - self.start_ns) / 1e9, cut))
        return runs


def _tables(stretch: Stretch, frames_us: Array, anchors_s: Array, cut: Cut) -> Tables:
    past, future = np.split(
        stretch.in_ego_frames(anchors_s, np.append(cut.past_times_s, cut.future_times_s)), [len(cut.past_times_s)], -1
    )
    world_m, rotations = stretch.at(anchors_s)
    origin = np.column_stack([world_m, rotations.as_quat(), _slopes(future[:3], rotations.as_matrix())])
    return {
        "frames": {"frame": frames_us, "time_s": anchors_s},
        "trajectories": {
            "frame": frames_us,
            "past": grid_paths(cut.past_times_s, *past[[0, 1, 3]]),
            "future": grid_paths(cut.future_times_s, *future[[0, 1, 3]]),
        },
        "origins": {"frame": frames_us, "subject": "ego"}
        | dict(zip(("x", "y", "z", "qx", "qy", "qz", "qw", "slope_x", "slope_y"), origin.T, strict=True)),
    }


def _slopes(future_m: Array, rotations: Array) -> Array:
    """(frames, 2): the plane that fits each (3, frames, times) future best, as the rise along the world's x and y.

    Where a future says little, as across a straight one, the plane is the car's own.
    """
    own_plane_m = np.broadcast_to(5 * np.eye(2, 3), (len(rotations), 2, 3))
    points_m = np.concatenate([np.moveaxis(future_m, 0, -1), own_plane_m], axis=1) @ rotations.swapaxes(1, 2)
    return np.asarray((np.linalg.pinv(points_m[..., :2]) @ points_m[..., 2:])[..., 0])
