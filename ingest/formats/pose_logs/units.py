"""Tells from places, sizes and speeds that poses are not in metres, seconds and radians."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from drivehouse.ingest.formats.drives.pose_log import PoseLog
from drivehouse.ingest.parsing.path_arrays import Array

IN_DEGREES = "they are in degrees. Name the field with --map heading_deg=THEIRS"
ON_THE_GLOBE = "fields x and y: they look like longitude and latitude. Name them with --map longitude=x,latitude=y"
LARGEST_HEADING_RAD = 4 * np.pi
_LEAST_AGENTS, _METRES_PER_DEGREE, _USUAL_MPS2 = 3, 111_200, 2
_TOO_WIDE = (
    "field width: vehicles are {:.3g} m wide. If that is their length, give --map length=width,width=THEIRS; "
    "for another unit, --scale"
)
_TOO_TURNED = "field heading: headings start near {:.3g}, so " + IN_DEGREES
_TOO_FAST = "pedestrians move at {:.3g} m/s. Check the time's unit, and give metres or --scale"


class UnitSigns(NamedTuple):
    """What shows the units of some agents. Each array has a value per agent, and NaN where it does not apply."""

    widths_m: Array  # Of vehicles.
    speeds_mps: Array  # Of pedestrians, over their first stretch.
    first_headings_rad: Array  # As written, without their sign.
    first_places: Array  # x + iy.
    globe_sums: Array  # (agents, sums)

    @classmethod
    def of(cls, log: PoseLog, agents: dict[str, Any], stated_rad: Array) -> "UnitSigns":
        classes, times_s, places_m = np.array(agents["object_class"]), log.poses.times_s, log.poses.places_m
        firsts = log.scene_offsets[:-1]
        lasts = log.offsets[log.stretch_of[firsts] + 1] - 1
        spans_s = times_s[lasts] - times_s[firsts]
        speeds_mps = np.abs(places_m[lasts] - places_m[firsts]) / spans_s.clip(1)
        return cls(
            np.where(classes == "vehicle", agents["width"], np.nan),
            np.where((classes == "pedestrian") & (spans_s >= 1), speeds_mps, np.nan),
            np.abs(stated_rad[firsts]),
            places_m[firsts],
            _globe_sums(log),
        )


def wrong_unit(parts: Sequence[UnitSigns], recordings: Array) -> tuple[int, str] | None:
    """The first agent that shows a table to be in another unit, and the cause. `recordings` numbers each agent's."""
    widths_m, speeds_mps, headings_rad, places, globe_sums = map(np.concatenate, zip(*parts, strict=True))
    _, firsts, recordings = np.unique(recordings, return_index=True, return_inverse=True)
    # Agents that meet are within a degree of each other, and parked cars are metres apart.
    globe_sums[:, 0] += np.abs(places - places[firsts][recordings]) > 1
    is_in_degrees = _are_on_the_globe(*(np.bincount(recordings, sums) for sums in globe_sums.T))[recordings]
    if is_in_degrees.any():
        return int(is_in_degrees.argmax()), ON_THE_GLOBE
    # A recording may well hold a few odd agents alone, so its own limit is further off.
    for values, of_all, of_one, cause in (
        (widths_m, 3.5, 5, _TOO_WIDE),
        (speeds_mps, 10, 50, _TOO_FAST),
        (headings_rad, LARGEST_HEADING_RAD, LARGEST_HEADING_RAD, _TOO_TURNED),
    ):
        for groups, limit in ((0 * recordings, of_all), (recordings, of_one)):
            over, known = (np.bincount(groups, marked) for marked in (values > limit, ~np.isnan(values)))
            if (is_wrong := (values > limit) & ((over >= _LEAST_AGENTS) & (2 * over > known))[groups]).any():
                return int(is_wrong.argmax()), cause.format(np.median(values[is_wrong]))
    return None


def is_on_the_globe(log: PoseLog) -> bool:
    """Whether poses that stand still in metres move as a drive or a walk does in longitude and latitude."""
    return bool(_are_on_the_globe(*_globe_sums(log).sum(axis=0)))


def _globe_sums(log: PoseLog) -> Array:
    """(scenes, sums): the arguments of `_are_on_the_globe`, which add up over scenes. Steps are a second or longer."""
    places, count = np.abs(log.poses.world_m[log.scene_offsets[:-1], :2]), len(log.scene_offsets) - 1
    # Within 1 of the origin is where a local frame starts, and on the globe it is open sea.
    is_off = (places.max(axis=1) <= 1) | (places.max(axis=1) > 180) | (places.min(axis=1) > 90)
    poses = np.flatnonzero(np.diff(log.poses.times_s // 1, prepend=-1))
    scenes, is_step = log.scenes[poses[1:]], np.diff(log.scenes[poses]) == 0
    steps_m = np.diff(log.poses.places_m[poses]) * _METRES_PER_DEGREE
    changes_m = np.abs(np.diff(steps_m, prepend=0)) * np.append(False, is_step)[:-1]
    of_steps = (is_step, np.diff(log.poses.times_s[poses]), np.abs(steps_m), changes_m)
    return np.column_stack([is_off, *(np.bincount(scenes, own * is_step, count) for own in of_steps)])


def _are_on_the_globe(scenes_off: Array, steps: Array, time_s: Array, way_m: Array, changes_m: Array) -> Array:
    # Motion mostly keeps its velocity from step to step. Only a slow one turns or stops as abruptly as a drift does.
    is_steady = changes_m < np.maximum(0.2 * way_m, np.minimum(0.6 * way_m, _USUAL_MPS2 * time_s))
    return np.asarray((scenes_off == 0) & (steps >= 5) & (way_m > 50) & (way_m < 70 * time_s) & is_steady)
