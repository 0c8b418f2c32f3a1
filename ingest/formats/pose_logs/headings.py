"""Compares a log's headings with its direction of travel. A wrong one would turn every path that is cut from it."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from drivehouse.ingest.formats.drives.ego_frame import headings_of
from drivehouse.ingest.formats.drives.pose_log import PoseLog
from drivehouse.ingest.parsing.conventions import wrapped
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array

_CHORD_S = 0.5  # Long enough that the noise of positions does not set the direction.
_MOVING_MPS, _FASTEST_REVERSE_MPS, _LEAST_DISTANCE_M = 1.0, 4.0, 3.0
_LONGEST_REVERSE_M = 40.0
_SLIP_RAD, _MAX_ERROR_RAD = np.radians(1), np.radians(12)
_FAR_BETTER = 4
_DEGREES = "they are in degrees. Give radians"
_COMPASS = "they run clockwise from the y axis, as a compass does"


def require_true_headings(log: PoseLog, stated: Array) -> None:
    """`stated` has each pose's heading as it was written, or NaN for a quaternion."""
    middles, chords_m, is_fast = _chords(log)
    lengths_m, is_3d = np.abs(chords_m), bool(np.isnan(stated).any())
    field = "fields qx, qy, qz, qw" if is_3d else "field heading"
    if lengths_m.sum() < _LEAST_DISTANCE_M:
        if not is_3d and np.abs(stated).max() > 4 * np.pi:
            raise BadValueError(f"{field}: headings reach {np.abs(stated).max():g}, so {_DEGREES}")
        return
    quaternions = log.poses.quaternions_xyzw[middles]

    def error_rad(headings_rad: Array) -> float:
        errors_rad = np.abs(wrapped(headings_rad - np.angle(chords_m)))
        is_reversing = (errors_rad > np.pi / 2) & ~is_fast
        # A car may back up slowly, for a part of its way or for a short one.
        if lengths_m[is_reversing].sum() < max(_LONGEST_REVERSE_M, lengths_m.sum() / 2):
            errors_rad = np.where(is_reversing, np.pi - errors_rad, errors_rad)
        return float(np.average(errors_rad, weights=lengths_m))

    as_given_rad = _headings(quaternions)
    if (own_rad := error_rad(as_given_rad)) <= _SLIP_RAD:
        return
    readings = [*(_other_rotations(quaternions) if is_3d else _other_angles(stated[middles])), *_turned(as_given_rad)]
    errors_rad = [error_rad(headings_rad) for _, headings_rad in readings]
    best = int(np.argmin(np.round(errors_rad, 4)))
    is_explained = _FAR_BETTER * errors_rad[best] < own_rad and errors_rad[best] < _MAX_ERROR_RAD
    if is_explained or own_rad > _MAX_ERROR_RAD:
        cause = f": {readings[best][0]}" if is_explained else ""
        raise BadValueError(
            f"{field}: the headings disagree with the direction of travel, by {np.degrees(own_rad):.0f}° on average"
            f"{cause}. "
            + (
                "A quaternion turns the body (x forward, y left, z up) into the world"
                if is_3d
                else "A heading is in radians, from the world's x axis towards its y axis"
            )
        )


def _chords(log: PoseLog) -> tuple[Array, Array, Array]:
    """Short pieces of the way on which it moves: each one's middle pose, its x + iy, and whether it is fast."""
    times_s, places_m = log.poses.times_s, log.poses.world_m[:, 0] + 1j * log.poses.world_m[:, 1]
    middles = np.unique(times_s // _CHORD_S, return_index=True)[1]
    before, after = (np.searchsorted(times_s, times_s[middles] + side * _CHORD_S / 2, "right") for side in (-1, 1))
    before, after = (before - 1).clip(0), after.clip(max=len(times_s) - 1)
    firsts_s = [stretch.times_s[0] for stretch in log.stretches]
    lasts_s = [stretch.times_s[-1] for stretch in log.stretches]
    is_whole = np.searchsorted(firsts_s, times_s[before], "right") == np.searchsorted(lasts_s, times_s[after]) + 1
    chords_m, spans_s = places_m[after] - places_m[before], times_s[after] - times_s[before]
    kept = is_whole & (before < middles) & (middles < after) & (np.abs(chords_m) > _MOVING_MPS * spans_s)
    return middles[kept], chords_m[kept], (np.abs(chords_m) > _FASTEST_REVERSE_MPS * spans_s)[kept]


def _headings(quaternions_xyzw: Array) -> Array:
    return headings_of(Rotation.from_quat(quaternions_xyzw).as_matrix())


def _other_angles(stated: Array) -> Iterator[tuple[str, Array]]:
    yield _DEGREES, np.radians(stated)
    yield "they run clockwise, or y points the other way", -stated
    yield _COMPASS, np.pi / 2 - stated
    yield "they are in degrees, and run clockwise", -np.radians(stated)
    yield f"they are in degrees, and {_COMPASS.removeprefix('they ')}", np.pi / 2 - np.radians(stated)


def _other_rotations(quaternions: Array) -> Iterator[tuple[str, Array]]:
    yield "they turn the world into the body, or y points the other way", _headings(quaternions * [-1, -1, -1, 1])
    yield (
        "the scalar comes first, so qx holds w. Use --map qw=qx,qx=qy,qy=qz,qz=qw",
        _headings(np.roll(quaternions, -1, 1)),
    )
    yield "the parts are in another order, and qz holds w", _headings(np.roll(quaternions, 1, 1))
    matrices = Rotation.from_quat(quaternions).as_matrix()
    yield "the body's z points forward, as a camera's does", np.arctan2(matrices[:, 1, 2], matrices[:, 0, 2])


def _turned(headings_rad: Array) -> Iterator[tuple[str, Array]]:
    yield "they point backwards", headings_rad + np.pi
    yield "they point a quarter turn to the right", headings_rad + np.pi / 2
    yield "they point a quarter turn to the left", headings_rad - np.pi / 2
