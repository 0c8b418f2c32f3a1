"""Headings for poses that state none: from their velocity, or else from where they came from."""

import numpy as np

from drivehouse.ingest.formats.drives.pose_log import PoseLog
from drivehouse.ingest.parsing.path_arrays import Array

_MOVING_MPS, _DRIVING_MPS = 0.2, 0.5  # Below these, a walker's and a vehicle's velocity has no direction.
_CHORD_S, _LONGEST_CHORD_S, _CHORD_S_PER_M = 0.5, 4.0, 4.0
_JITTER_POSES, _LEAST_CHORD_JITTERS, _SURE_CHORD_JITTERS, _USUAL_MPS2 = 30, 3, 8, 2.0
_LARGEST_BEND_RAD, _FLIP_RAD = np.radians([45, 110])
_FASTEST_REVERSE_MPS, LONGEST_REVERSE_M = 8.0, 40.0
_USUAL_REVERSE_MPS, _USUAL_REVERSE_M = 2.5, 8.0
_SURE_CHORD_M, _LEAST_JITTER_POSES = 2.5, 10


def filled_headings(log: PoseLog, stated_rad: Array, velocities_mps: Array, is_vehicle: Array) -> tuple[Array, Array]:
    """A heading for each pose, which is held through a stop; and the poses whose heading is that of a later one.

    All arguments have a value per pose, and NaN for none. Before its first motion, a vehicle faces the way that it
    sets off, as it must. Any other agent faces along x there.
    """
    speeds_mps = np.abs(velocities_mps)
    is_moving = speeds_mps > np.where(is_vehicle, _DRIVING_MPS, _MOVING_MPS)
    travel_rad = np.where(is_moving, np.angle(velocities_mps), np.nan)
    if (lacks_both := np.isnan(stated_rad) & np.isnan(velocities_mps)).any():
        of_chords = _directions_of_travel(log, is_vehicle)
        travel_rad, speeds_mps = np.where(lacks_both, of_chords, (travel_rad, speeds_mps))
    own = np.flatnonzero(is_vehicle & np.isnan(stated_rad) & ~np.isnan(travel_rad))
    travel_rad[own] += np.pi * _is_reversing(
        travel_rad[own], speeds_mps[own], log.poses.places_m[own], log.stretch_of[own]
    )
    headings_rad = np.where(np.isnan(stated_rad), travel_rad, stated_rad)
    earlier, later = _nearest_marked(~np.isnan(headings_rad))
    first, stop = log.scene_offsets[log.scenes], log.scene_offsets[log.scenes + 1]
    takes_later = (earlier < first) & (later < stop) & (is_vehicle | (later == first + 1))
    sources = np.where(earlier >= first, earlier, np.where(takes_later, later, len(later)))
    return np.asarray(np.append(headings_rad, 0)[sources]), takes_later


def _is_reversing(travel_rad: Array, speeds_mps: Array, places_m: Array, stretches: Array) -> Array:
    """For the poses at which vehicles move. None turns on the spot, so a flip of its travel is a change of gear.

    A leg, from one flip to the next, is forward if it is too fast or too long for reversing. Others alternate with
    those. In a stretch that has none, it is the first that is unusually fast for that, or else long.
    """
    if not len(stretches):
        return np.zeros(0, bool)
    is_first = (np.cos(np.diff(travel_rad, prepend=0)) < np.cos(_FLIP_RAD)) | (np.diff(stretches, prepend=-1) > 0)
    firsts, leg_of = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    legs, stretches = np.arange(len(firsts)), stretches[firsts]
    reaches_m = np.maximum.reduceat(np.abs(places_m - places_m[firsts][leg_of]), firsts)
    top_mps = np.maximum.reduceat(speeds_mps, firsts)
    is_sure = (reaches_m > LONGEST_REVERSE_M) | (top_mps > _FASTEST_REVERSE_MPS)
    evidence = np.where(top_mps > _USUAL_REVERSE_MPS, np.inf, np.minimum(reaches_m, _USUAL_REVERSE_M))
    ranked = np.lexsort((-evidence, ~is_sure, stretches))
    is_forward = is_sure | np.isin(legs, ranked[np.diff(stretches, prepend=-1) > 0])
    earlier, later = _nearest_marked(is_forward)
    known = np.where((earlier >= 0) & (stretches[earlier] == stretches), earlier, later)
    return np.asarray(((legs - known) % 2 == 1)[leg_of])


def _nearest_marked(is_marked: Array) -> tuple[Array, Array]:
    """For each place, the last marked one up to it, or -1; and the first from it on, or one past the end."""
    places = np.arange(len(is_marked))
    later = np.minimum.accumulate(np.where(is_marked, places, len(places))[::-1])[::-1]
    return np.maximum.accumulate(np.where(is_marked, places, -1)), later


def _directions_of_travel(log: PoseLog, is_vehicle: Array) -> tuple[Array, Array]:
    """The direction of the chord that ends at each pose, or NaN where it is too short to have one.

    Also the speed that it and the chord before it both reach, which one bad fix cannot raise.
    """
    places_m, clock_ns, firsts = log.poses.places_m, log.clock_ns, log.offsets[log.stretch_of]
    jitter_m = _jitter_m(log, firsts)
    chords_ns = ((_CHORD_S_PER_M * jitter_m).clip(_CHORD_S, _LONGEST_CHORD_S) * 1e9).astype(np.int64)
    starts = np.maximum(np.searchsorted(clock_ns, clock_ns - chords_ns + 1000) - 1, firsts)
    chords_m, spans_s = places_m - places_m[starts], (clock_ns - clock_ns[starts]) / 1e9
    lengths_m = np.abs(chords_m)
    is_moving = lengths_m > np.maximum(_MOVING_MPS * spans_s, _LEAST_CHORD_JITTERS * jitter_m)
    # In a bend, a chord points the way that the agent went at its middle. The chord before it says how far that lags.
    bends_rad = np.angle(chords_m * chords_m[starts].conj())
    is_bend = is_moving[starts] & (np.abs(bends_rad) < _LARGEST_BEND_RAD)
    lags_rad = np.where(is_bend, bends_rad * lengths_m / np.maximum(lengths_m + lengths_m[starts], 1e-9), 0)
    # A receiver's wander looks like motion, and so does jitter between sparse poses or before it can be measured.
    steps_s, is_early = np.diff(clock_ns, prepend=0) / 1e9, np.arange(len(firsts)) - firsts < _LEAST_JITTER_POSES
    least_m = np.maximum(_SURE_CHORD_JITTERS * jitter_m, _DRIVING_MPS * _CHORD_S)
    sure_m = np.maximum(least_m, _SURE_CHORD_M * np.where(is_early, 1, np.minimum(steps_s, 1) ** 2))
    # So a short chord must continue the last two, and be long enough together with them.
    three_chords_m = places_m - places_m[starts[starts[starts]]]
    is_sure = (lengths_m > sure_m) | (is_bend & is_bend[starts] & (np.abs(three_chords_m) > least_m)) | ~is_vehicle
    # A chord that was lengthened for jitter would lag too far if it were tripled.
    is_shaky = is_vehicle & (lengths_m < _SURE_CHORD_JITTERS * jitter_m) & (spans_s < 1.5 * _CHORD_S)
    directions_rad = np.where(is_shaky, np.angle(three_chords_m), np.angle(chords_m) + lags_rad)
    speeds_mps = lengths_m / spans_s.clip(1e-9)
    held_mps = np.where(np.abs(bends_rad) < np.pi / 2, np.minimum(speeds_mps, speeds_mps[starts]), 0)
    return np.where(is_moving & is_sure, directions_rad, np.nan), held_mps


def _jitter_m(log: PoseLog, firsts: Array) -> Array:
    """How far the last poses have strayed from a steady course, beyond what a usual acceleration explains."""
    poses, steps_s = np.arange(len(firsts)), np.diff(log.clock_ns) / 1e9
    steps_m = np.diff(log.poses.places_m)
    strays_m = np.abs(steps_m[1:] * steps_s[:-1] - steps_m[:-1] * steps_s[1:]) / np.maximum(steps_s[1:], steps_s[:-1])
    strays_um = np.zeros(len(poses), np.int64)  # Whole numbers, whose sums do not depend on the scenes before.
    strays_um[2:] = (strays_m - _USUAL_MPS2 * steps_s[1:] * steps_s[:-1]).clip(0, 1000) * 1e6
    sums_um, starts = np.cumsum(strays_um), np.maximum(poses - _JITTER_POSES, firsts + 1).clip(max=poses)
    return np.asarray((sums_um - sums_um[starts]) / np.maximum(poses - starts, 1) / 1e6)
