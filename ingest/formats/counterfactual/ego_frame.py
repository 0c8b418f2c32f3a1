"""World poses to paths in the ego frame of one moment."""

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array

_MAX_HOLE_S = 1.0


def resample_in_ego_frame(
    pose_times_s: Array, world_xyz_m: Array, quaternions_xyzw: Array, times_s: Array
) -> tuple[Array, Array]:
    """Interpolate (n,) sorted poses at (m,) times, all in seconds from the anchor.

    Returns (m, 3) x, y and heading in the anchor's frame, and which of the m times the poses reach.
    """
    if len(pose_times_s) < 2:
        raise BadValueError("fields past and future: at least two poses are needed")
    # Across a longer hole in the log, interpolation would invent the truth: keep the stretch around the anchor.
    after_holes = np.flatnonzero(np.diff(pose_times_s) > _MAX_HOLE_S) + 1
    stretches = np.split(np.arange(len(pose_times_s)), after_holes)
    kept = min(stretches, key=lambda stretch: max(pose_times_s[stretch[0]], -pose_times_s[stretch[-1]]))
    pose_times_s, world_xyz_m, quaternions_xyzw = pose_times_s[kept], world_xyz_m[kept], quaternions_xyzw[kept]
    if len(kept) < 2:
        raise BadValueError(f"fields past and future: the poses around t_frame_us are over {_MAX_HOLE_S:g} s apart")
    # Windows stop just short of their ends, so reach one sample further; a dropout is no sample interval.
    steps_s = np.diff(pose_times_s)
    reach_s = min(steps_s.max(), 2 * np.median(steps_s))
    first_s, last_s = pose_times_s[0], pose_times_s[-1]
    if not first_s - reach_s <= 0 <= last_s + reach_s:
        raise BadValueError(
            f"field t_frame_us: the poses run from {first_s:+.3f} s to {last_s:+.3f} s of it, and so miss it"
        )
    if np.abs(np.linalg.norm(quaternions_xyzw, axis=1) - 1).max() > 0.1:
        raise BadValueError("fields qx, qy, qz, qw: a quaternion is not of unit length")

    def positions(at_s: Array) -> Array:
        return np.column_stack([np.interp(at_s, pose_times_s, axis) for axis in world_xyz_m.T])

    wanted_s = np.concatenate([[0.0], times_s])
    inside_s = np.clip(wanted_s, first_s, last_s)
    overhang_s = wanted_s - inside_s
    # Outside the poses, go on at the velocity over the nearest interval: one step alone can be 0.2 ms.
    inward_s = np.where(overhang_s > 0, -reach_s, reach_s)
    velocity_mps = (positions(inside_s + inward_s) - positions(inside_s)) / inward_s[:, None]
    world_m = positions(inside_s) + velocity_mps * overhang_s[:, None]

    rotations = Slerp(pose_times_s, Rotation.from_quat(quaternions_xyzw))(inside_s)
    ego_from_world = rotations[0].inv()
    ego_m = ego_from_world.apply(world_m[1:] - world_m[0])
    forward = (ego_from_world * rotations[1:]).apply([1.0, 0.0, 0.0])
    poses = np.column_stack([ego_m[:, :2], np.arctan2(forward[:, 1], forward[:, 0])])
    poses[times_s == 0] = 0
    return poses, np.abs(overhang_s[1:]) <= reach_s + 1e-9
