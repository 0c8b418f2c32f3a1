"""The lane-change classes in plain NumPy: a statement of the rules that owes nothing to the SQL."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]

SAME_DIRECTION, ONCOMING = 1, 2


class Classes(NamedTuple):
    is_class_1: Flags  # one for each candidate
    wait_route_id: NDArray[np.int64]  # this and the rest: one for each class-2 frame, in key order
    wait_frame: NDArray[np.int64]
    wait_crash: Flags


def checks(candidates: Mapping[str, NDArray[Any]]) -> dict[str, Flags]:
    """Whether each candidate passes each rule of class 1. Takes the arrays of lane_change_v2.npz."""
    width_m, speed_mps, travel_m = (_wide(candidates[name]) for name in ("width", "speed", "disp"))
    shift_widths = _wide(candidates["lat_end_route"]) / width_m
    junction_m = _wide(candidates["dist_junction"])
    margin_m = np.where(candidates["type"] == ONCOMING, 2 * speed_mps + 10, 0)
    return {
        "usable": width_m >= 2.5,
        "no_crash": np.logical_not(candidates["crash"]),
        "moves": travel_m >= 5,
        "reaches_lane": (shift_widths >= 0.8) & (shift_widths <= 1.2),
        "tracks_route": _wide(candidates["track_err_max"]) <= 0.5,
        "none_alongside": np.logical_not(candidates["alongside_t0"]),
        "gap_ok": _wide(candidates["tgt_gap"]) >= np.maximum(2, 0.5 * speed_mps),
        "ttc_ok": _wide(candidates["ttc_end"]) >= 2,
        "clear": np.isnan(junction_m) | (junction_m > travel_m + margin_m),
    }


def classify(candidates: Mapping[str, NDArray[Any]]) -> Classes:
    """Takes the per-candidate arrays of lane_change_v2.npz in any row order, or the opened file itself."""
    passes = checks(candidates)
    is_class_1 = np.logical_and.reduce(list(passes.values()))
    crash = ~passes["no_crash"]
    in_target = crash & (_wide(candidates["lat_at_crash"]) >= 1.5)
    is_free = passes["none_alongside"] & passes["gap_ok"] & passes["ttc_ok"] & ~in_target
    is_blocked = passes["moves"] & ~is_free

    key = candidates["route_id"].astype(np.int64) << 32 | candidates["frame"].astype(np.int64)
    frame_keys, frame_index = np.unique(key, return_inverse=True)

    def any_in_frame(flags: Flags) -> Flags:
        return np.asarray(np.bincount(frame_index[flags], minlength=len(frame_keys)) > 0)

    forbids_waiting = (passes["usable"] & ~is_blocked) | is_class_1 | (crash & ~in_target)
    waits = any_in_frame(passes["usable"]) & ~any_in_frame(forbids_waiting)
    wait_route_id, wait_frame = np.divmod(frame_keys[waits], 1 << 32)
    return Classes(is_class_1, wait_route_id, wait_frame, any_in_frame(in_target)[waits])


def _wide(values: NDArray[Any]) -> NDArray[np.float64]:
    return values.astype(np.float64)
