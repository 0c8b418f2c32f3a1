"""Compares a log's headings with its direction of travel. A wrong one would turn every path that is cut from it."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from drivehouse.ingest.formats.drives.pose_log import PoseLog
from drivehouse.ingest.formats.drives.rotations import headings_of, matrices_of
from drivehouse.ingest.formats.pose_logs.motion import LONGEST_REVERSE_M
from drivehouse.ingest.formats.pose_logs.units import IN_DEGREES, LARGEST_HEADING_RAD, ON_THE_GLOBE, is_on_the_globe
from drivehouse.ingest.parsing.conventions import wrapped
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array

# A chord must be long enough that the noise of positions does not set its direction. A crawl needs longer for that.
_CHORD_S, _CRAWLING_CHORD_S, _LEAST_CHORD_M = 0.5, 4.0, 0.5
_CHORD_S_PER_M, _LEAST_CHORD_NOISES = 4, 10
_PARKED_M = 5.0  # A standing receiver's fix drifts this far.
_MOVING_MPS, _FASTEST_REVERSE_MPS, _LEAST_DISTANCE_M = 1.0, 4.0, 3.0
_CRAWLING_PROGRESS = 0.5  # Of the way along its chords, a crawl gains this share or more. Noise gains next to none.
_LAPSE_CHORDS, _LAPSE_RAD = 4, np.radians(45)
_LEAP_RAD, _LEAP_RAD_PER_S = np.radians(20), np.radians(120)
_SLIP_RAD, _MAX_ERROR_RAD = np.radians(1), np.radians(12)
_FAR_BETTER = 4
_BEARING = "Name a bearing in degrees with --map bearing_deg=THEIRS"
_TRACKS_CHORD_S, _TRACKS_NOISE_M = 2.0, 0.22  # So that parked cars, however they jitter, have no chords.
_TRACKS_MAX_ERROR_RAD, _TRACKS_LEAST_DISTANCE_M = np.radians(30), 10.0
_COMPASS = "they run clockwise from the y axis, as a compass does"


class _Chords(NamedTuple):
    """Short pieces of the way, on which the car moves."""

    middles: Array  # Each one's middle pose.
    steps_m: Array  # x + iy.
    is_fast: Array


class Given(IntEnum):
    """What a pose's heading was taken from."""

    QUATERNION, HEADING, VELOCITY, MOTION = range(4)


# The fields, and what they must be.
_RULES = {
    Given.QUATERNION: (
        "fields qx, qy, qz, qw",
        "A quaternion turns the body (x forward, y left, z up) into the world. --map qw= goes by the motion",
    ),
    Given.HEADING: (
        "field heading",
        "A heading is in radians, from the world's x axis towards its y axis. --map heading= goes by the motion",
    ),
    Given.VELOCITY: ("fields vx and vy", "A velocity is in the world's axes. --map vx= goes by the motion"),
}


def require_true_headings(log: PoseLog, stated: Array, given: Array) -> None:
    """For logs of cars. `stated` has each pose's written heading or velocity angle, and `given` its `Given`."""
    for scene in np.flatnonzero(~_are_plainly_true(log)).tolist():
        own = slice(*log.scene_offsets[scene : scene + 2])
        _require_of_scene(log.scene(scene), stated[own], Given(given[own].min()))


def require_true_track_headings(log: PoseLog, stated: Array, given: Array, is_vehicle: Array) -> None:
    """For tracks, only a mistaken convention is refused. A walker may turn on the spot, or step sideways."""
    chords = _chords(log, _TRACKS_CHORD_S, _TRACKS_NOISE_M)
    for source in _RULES:
        own = _Chords(*(values[given[chords.middles] == source] for values in chords))
        if np.abs(own.steps_m).sum() < _TRACKS_LEAST_DISTANCE_M:
            continue
        error_rad, cause = _misfit(log, stated, own, source)
        must_agree = source == Given.VELOCITY or is_vehicle[own.middles].all()
        if error_rad > _MAX_ERROR_RAD and (cause or (must_agree and error_rad > _TRACKS_MAX_ERROR_RAD)):
            raise _disagreement(source, error_rad, cause)


def _are_plainly_true(log: PoseLog) -> Array:
    """The scenes that need no closer look: clean ones that go somewhere, and face that way throughout."""
    middles, chords_m, _ = _chords(log, _CHORD_S, 0)
    errors_rad = np.abs(wrapped(headings_of(log.poses.matrices[middles]) - np.angle(chords_m)))
    ways_m, sums_rad_m, astray = (
        np.bincount(log.scenes[middles], values, log.scenes[-1] + 1)
        for values in (np.abs(chords_m), errors_rad * np.abs(chords_m), errors_rad > _LAPSE_RAD)
    )
    is_plain: Array = (ways_m >= _LEAST_DISTANCE_M) & (sums_rad_m <= _SLIP_RAD * ways_m) & (astray == 0)
    is_plain[log.scenes[log.offsets[list(log.noises)]]] = is_plain[log.scenes[_leaps(log)[0]]] = False
    return is_plain


def _require_of_scene(log: PoseLog, stated: Array, given: Given) -> None:
    noise_m = max((noise.largest_m() for noise in log.noises.values()), default=0)
    chords = _chords(log, min(max(_CHORD_S, _CHORD_S_PER_M * noise_m), _CRAWLING_CHORD_S), noise_m)
    is_parked = max(np.ptp(log.poses.world_m[:, axis]) for axis in (0, 1)) < _PARKED_M
    if not is_parked and (_is_way(chords) or _is_crawl(chords := _chords(log, _CRAWLING_CHORD_S, noise_m))):
        if given != Given.MOTION:
            _require_agreement(log, stated, chords, given)
    elif is_on_the_globe(log):
        raise BadValueError(ON_THE_GLOBE)
    elif (largest := np.abs(stated).max()) > LARGEST_HEADING_RAD:
        raise BadValueError(f"field heading: headings reach {largest:g}, so {IN_DEGREES}")
    for at, turn_rad in zip(*_leaps(log), strict=True) if given < Given.VELOCITY else ():
        raise BadValueError(
            f"{_RULES[given][0]}: {log.poses.times_s[at]:.1f} s into the log, the heading leaps by "
            f"{np.degrees(turn_rad):.0f}° while the car stands. If it is taken from the velocity, pass it over with "
            f"--map {'qw' if given == Given.QUATERNION else 'heading'}=, and it is held through each stop"
        )


def _is_way(chords: _Chords) -> bool:
    return bool(np.abs(chords.steps_m).sum() >= _LEAST_DISTANCE_M)


def _is_crawl(chords: _Chords) -> bool:
    gained_m = abs(chords.steps_m.sum())
    return bool(gained_m >= max(_LEAST_DISTANCE_M, _CRAWLING_PROGRESS * np.abs(chords.steps_m).sum()))


def _leaps(log: PoseLog) -> tuple[Array, Array]:
    """The poses after which the heading leaps at rest, as one that is taken from the velocity does; and by how much."""
    steps_s, is_step = np.diff(log.poses.times_s), np.diff(log.stretch_of) == 0
    if not (is_slow := is_step & (np.abs(np.diff(log.poses.places_m)) < _MOVING_MPS * steps_s)).any():
        return np.zeros(0, int), np.zeros(0)
    turns_rad = np.abs(wrapped(np.diff(headings_of(log.poses.matrices))))
    is_near_rest = is_step & (is_slow | np.append(is_slow[1:], False) | np.append(False, is_slow[:-1]))
    poses = np.flatnonzero((turns_rad > np.maximum(_LEAP_RAD, _LEAP_RAD_PER_S * steps_s)) & is_near_rest)
    return poses, turns_rad[poses]


def _directions(log: PoseLog, stated: Array, poses: Array, given: Given) -> Array:
    """What is compared with the way travelled. A velocity points along it also where the car reverses."""
    return np.asarray(stated[poses] if given == Given.VELOCITY else headings_of(log.poses.matrices[poses]))


def _misfit(log: PoseLog, stated: Array, chords: _Chords, given: Given) -> tuple[float, str]:
    """The mean angle between headings and chords, and the cause if another reading fits far better."""
    middles, chords_m, is_fast = chords
    lengths_m = np.abs(chords_m)

    def error_rad(headings_rad: Array) -> float:
        errors_rad = np.abs(wrapped(headings_rad - np.angle(chords_m)))
        is_reversing = (errors_rad > np.pi / 2) & ~is_fast
        # A car may back up slowly, for a part of its way or for a short one.
        if lengths_m[is_reversing].sum() < max(LONGEST_REVERSE_M, lengths_m.sum() / 2):
            errors_rad = np.where(is_reversing, np.pi - errors_rad, errors_rad)
        return float(np.average(errors_rad, weights=lengths_m))

    as_given_rad = _directions(log, stated, middles, given)
    if (own_rad := error_rad(as_given_rad)) <= _SLIP_RAD or given == Given.VELOCITY:
        return own_rad, ""
    quaternions = log.poses.quaternions_xyzw[middles]
    others = _other_rotations(quaternions) if given == Given.QUATERNION else _other_angles(stated[middles])
    readings = [*others, *_turned(as_given_rad)]
    errors_rad = [error_rad(headings_rad) for _, headings_rad in readings]
    best = int(np.argmin(np.round(errors_rad, 4)))
    is_explained = _FAR_BETTER * errors_rad[best] < own_rad and errors_rad[best] < _MAX_ERROR_RAD
    return own_rad, readings[best][0] if is_explained else ""


def _require_agreement(log: PoseLog, stated: Array, chords: _Chords, given: Given) -> None:
    middles, chords_m, is_fast = chords
    is_astray = is_fast & (np.abs(wrapped(_directions(log, stated, middles, given) - np.angle(chords_m))) > _LAPSE_RAD)
    lapses = np.flatnonzero(np.convolve(is_astray, np.ones(_LAPSE_CHORDS)) == _LAPSE_CHORDS) - (_LAPSE_CHORDS - 1)
    error_rad, cause = _misfit(log, stated, chords, given)
    if len(lapses) and error_rad <= _MAX_ERROR_RAD:
        raise BadValueError(
            f"{_RULES[given][0]}: from {log.poses.times_s[middles[lapses[0]]]:.1f} s into the log, the headings "
            f"disagree with the direction of travel by over {np.degrees(_LAPSE_RAD):.0f}°. Mend or remove those rows"
        )
    if cause or error_rad > _MAX_ERROR_RAD:
        raise _disagreement(given, error_rad, cause)


def _disagreement(given: Given, error_rad: float, cause: str) -> BadValueError:
    fields, rule = _RULES[given]
    return BadValueError(
        f"{fields}: the headings disagree with the direction of travel, by {np.degrees(error_rad):.0f}° on average"
        f"{f': {cause}' if cause else ''}. {rule}"
    )


def _chords(log: PoseLog, chord_s: float, noise_m: float) -> _Chords:
    clock_ns, places_m, chord_ns = log.clock_ns, log.poses.places_m, round(chord_s * 1e9)
    slots = np.floor(log.poses.times_s / chord_s)
    middles = np.flatnonzero(np.diff(slots, prepend=-1) != 0)
    before, after = (np.searchsorted(clock_ns, clock_ns[middles] + side * chord_ns // 2, "right") for side in (-1, 1))
    stretches = log.stretch_of[middles]
    before, after = np.maximum(before - 1, log.offsets[stretches]), np.minimum(after, log.offsets[stretches + 1] - 1)
    chords_m, spans_s = places_m[after] - places_m[before], (clock_ns[after] - clock_ns[before]) / 1e9
    is_moving = np.abs(chords_m) > np.maximum(_LEAST_CHORD_M * spans_s / chord_s, _LEAST_CHORD_NOISES * noise_m)
    kept = (before < middles) & (middles < after) & is_moving
    return _Chords(middles[kept], chords_m[kept], (np.abs(chords_m) > _FASTEST_REVERSE_MPS * spans_s)[kept])


def _headings(quaternions_xyzw: Array) -> Array:
    return headings_of(matrices_of(quaternions_xyzw))


def _other_angles(stated: Array) -> Iterator[tuple[str, Array]]:
    yield IN_DEGREES, np.radians(stated)
    yield "they run clockwise, or y points the other way (see --y-right and --z-down)", -stated
    yield f"{_COMPASS}. {_BEARING}", np.pi / 2 - stated
    yield (
        "they are in degrees, and run clockwise. See --map heading_deg=THEIRS, --y-right and --z-down",
        -np.radians(stated),
    )
    yield f"they are in degrees, and {_COMPASS.removeprefix('they ')}. {_BEARING}", np.pi / 2 - np.radians(stated)


def _other_rotations(quaternions: Array) -> Iterator[tuple[str, Array]]:
    yield "they turn the world into the body, or y points the other way", _headings(quaternions * [-1, -1, -1, 1])
    yield (
        "the scalar comes first, so qx holds w. Use --map qw=qx,qx=qy,qy=qz,qz=qw",
        _headings(np.roll(quaternions, -1, 1)),
    )
    yield "the parts are in another order, and qz holds w", _headings(np.roll(quaternions, 1, 1))
    matrices = matrices_of(quaternions)
    yield (
        "the body's z points forward, as a camera's does. Add --camera",
        np.arctan2(matrices[:, 1, 2], matrices[:, 0, 2]),
    )


def _turned(headings_rad: Array) -> Iterator[tuple[str, Array]]:
    yield "they point backwards", headings_rad + np.pi
    yield "they point a quarter turn to the right", headings_rad + np.pi / 2
    yield "they point a quarter turn to the left", headings_rad - np.pi / 2
