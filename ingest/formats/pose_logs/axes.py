"""Logs in which z points down or forward. Read as they are, their turns would be wrong."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from drivehouse.ingest.formats.drives.ego_frame import Stretch
from drivehouse.ingest.formats.drives.pose_log import PoseLog
from drivehouse.ingest.formats.drives.rotations import lengths_of, product
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array

NORTH_EAST_DOWN = {"x": "north", "y": "east", "z": "down"}
_FROM_CAMERA = np.array([-0.5, 0.5, -0.5, 0.5])  # Turns x right, y down and z forward into our axes.
_COMPASS = {"east": 1, "north": 1j, "west": -1, "south": -1j}
_EARTH_RADIUS_M = 6.35e6, 6.39e6


def names_show_z_down(renames: Mapping[str, str], columns: Collection[str]) -> bool:
    """Whether the fields' names are those of a north-east-down world, or of another whose z points down."""
    words = {
        axis: re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", renames.get(axis, "")).lower()) for axis in "xyz"
    }
    x, y = (
        next((way for name, way in _COMPASS.items() if {name, name[0], f"{name}ing"} & set(words[axis])), 0)
        for axis in "xy"
    )
    if x and y:
        return complex(y / x).imag < 0
    is_marked = any("ned" in own for own in words.values())
    return is_marked or "down" in words["z"] or ("down" in columns and "z" not in columns)


def upright(log: PoseLog, is_named_down: Array) -> tuple[PoseLog, Array]:
    """The same poses with z up in the body and in the world, and the scenes whose world had to be turned for that.

    `is_named_down` marks the scenes whose fields' names show a world with z down.
    """
    lifts, is_earth_centred = _lifts(log)
    if (is_earth_centred & (lifts > 0)).any():
        raise BadValueError("--z-down was given, but the body's z points away from the Earth's centre")
    is_world_down = ~is_earth_centred & (is_named_down | (lifts > 0))
    # Half a turn about x, of the world and then of the body.
    turns_world, turns_body = (marked[log.scenes, None] for marked in (is_world_down, (lifts > 0) == is_world_down))
    world_m, quaternions = log.poses.world_m, log.poses.quaternions_xyzw
    quaternions = np.where(turns_world, quaternions[:, ::-1] * [1, -1, 1, -1], quaternions)
    quaternions = np.where(turns_body, quaternions[:, ::-1] * [1, 1, -1, -1], quaternions)
    poses = Stretch(log.poses.times_s, np.where(turns_world, world_m * [1, -1, -1], world_m), quaternions)
    return replace(log, poses=poses), is_world_down


def from_camera(log: PoseLog) -> PoseLog:
    """The poses of a camera as those of a body. A world in a camera's axes, as KITTI's, is turned too."""
    down = log.poses.matrices[:, :, 1]
    turns_world = (np.bincount(log.scenes, down[:, 1]) > np.abs(np.bincount(log.scenes, down[:, 2])))[log.scenes, None]
    quaternions = product(log.poses.quaternions_xyzw, _FROM_CAMERA * [-1, -1, -1, 1])
    quaternions = np.where(turns_world, product(_FROM_CAMERA, quaternions), quaternions)
    world_m = np.where(turns_world, log.poses.world_m[:, [2, 0, 1]] * [1, -1, -1], log.poses.world_m)
    return replace(log, poses=Stretch(log.poses.times_s, world_m, quaternions))


def require_z_up(log: PoseLog) -> None:
    if (_lifts(log)[0] < -0.5).any():
        raise BadValueError(
            "fields qx, qy, qz, qw: the body's z points down, which would turn every left into a right. For a body "
            "with y right and z down, add --z-down; for a camera, whose z points forward, add --camera"
        )


def _lifts(log: PoseLog) -> tuple[Array, Array]:
    """For each scene, the mean upward part of the body's z, and whether up is away from the Earth's centre."""
    body_z, radii_m, poses = log.poses.matrices[:, :, 2], lengths_of(log.poses.world_m), np.bincount(log.scenes)
    outwards = np.bincount(log.scenes, np.einsum("ni,ni->n", body_z, log.poses.world_m) / radii_m.clip(1)) / poses
    first_m = radii_m[log.scene_offsets[:-1]]
    # A UTM northing can be as large as the Earth's radius, but lies level.
    is_earth_centred = (_EARTH_RADIUS_M[0] < first_m) & (first_m < _EARTH_RADIUS_M[1]) & (np.abs(outwards) > 0.5)
    return np.where(is_earth_centred, outwards, np.bincount(log.scenes, body_z[:, 2]) / poses), is_earth_centred
