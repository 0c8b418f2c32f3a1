"""Tells from places, sizes and speeds that poses are not in metres, seconds and radians."""

from typing import Any

import numpy as np

from drivehouse.ingest.formats.drives.pose_log import PoseLog
from drivehouse.ingest.parsing.path_arrays import Array

IN_DEGREES = "they are in degrees. Name the field with --map heading_deg=THEIRS"
ON_THE_GLOBE = "fields x and y: they look like longitude and latitude. Name them with --map longitude=x,latitude=y"
LARGEST_HEADING_RAD = 4 * np.pi
_WIDEST_VEHICLE_M, _FASTEST_PEDESTRIAN_MPS, _LEAST_AGENTS = 3.5, 10, 3
_METRES_PER_DEGREE = 111_200


class WrongUnitError(Exception):
    """A whole table is at fault, so leaving out the agents that show it would keep wrong ones."""

    def __init__(self, cause: str, scene: int) -> None:
        super().__init__(cause)
        self.scene = scene  # The first that shows it.


def require_units_of_tracks(log: PoseLog, agents: dict[str, Any], recordings: Array, stated_rad: Array) -> None:
    """`recordings` has a number for each agent, and `stated_rad` each pose's written heading."""

    def require(scenes: Array, values: Array, limit: float, cause: str) -> None:
        """Refuse if most of these agents are over the limit, or nearly all of those in one recording."""
        is_over = values > limit
        for groups, share in ((0 * scenes, 0.5), (recordings[scenes], 0.9)):
            over = np.bincount(groups, is_over)
            is_wrong = is_over & ((over >= _LEAST_AGENTS) & (over > share * np.bincount(groups)))[groups]
            if is_wrong.any():
                raise WrongUnitError(cause.format(np.median(values[is_wrong])), scenes[is_wrong.argmax()])

    if is_on_the_globe(log):
        raise WrongUnitError(ON_THE_GLOBE, 0)
    classes, times_s, places_m = np.array(agents["object_class"]), log.poses.times_s, log.poses.places_m
    vehicles = np.flatnonzero(classes == "vehicle")
    remedy = "If that is their length, give --map length=width,width=THEIRS; for another unit, --scale"
    require(
        vehicles, agents["width"][vehicles], _WIDEST_VEHICLE_M, "field width: vehicles are {:.3g} m wide. " + remedy
    )

    firsts, lasts = log.offsets[:-1], log.offsets[1:] - 1
    is_walk = (classes == "pedestrian")[log.scenes[firsts]] & (times_s[lasts] - times_s[firsts] >= 1)
    walkers, walks = np.unique(log.scenes[firsts[is_walk]], return_index=True)  # Each one's first stretch.
    firsts, lasts = firsts[is_walk][walks], lasts[is_walk][walks]
    speeds_mps = np.abs(places_m[lasts] - places_m[firsts]) / (times_s[lasts] - times_s[firsts])
    cause = "pedestrians move at {:.3g} m/s. Check the time's unit, and give metres or --scale"
    require(walkers, speeds_mps, _FASTEST_PEDESTRIAN_MPS, cause)

    starts_rad = np.abs(stated_rad[log.scene_offsets[:-1]])
    headed = np.flatnonzero(~np.isnan(starts_rad))
    require(
        headed, starts_rad[headed], LARGEST_HEADING_RAD, "field heading: headings start near {:.3g}, so " + IN_DEGREES
    )


def is_on_the_globe(log: PoseLog) -> bool:
    """Whether poses that stand still in metres move smoothly as longitude and latitude."""
    places = np.abs(log.poses.world_m[:, :2])
    # Within 1 of the origin is where a local frame starts, and on the globe it is open sea.
    if not 1 < places.max() <= 180 or places.min() > 90:
        return False
    each_second = np.flatnonzero(np.diff(log.poses.times_s // 1, prepend=-1))
    steps_m = np.diff(log.poses.places_m[each_second]) * _METRES_PER_DEGREE
    is_step = np.diff(log.scenes[each_second]) == 0
    way_m, time_s = np.abs(steps_m[is_step]).sum(), np.diff(log.poses.times_s[each_second])[is_step].sum()
    if is_step.sum() < 5 or not 50 < way_m < 70 * time_s:
        return False
    # Motion mostly keeps its velocity from one second to the next, and a standing car's drift does not.
    return bool(np.abs(np.diff(steps_m))[is_step[1:] & is_step[:-1]].sum() < 0.6 * way_m)
