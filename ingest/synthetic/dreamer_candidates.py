"""The rows of lane_change_v2.npz for a block of routes, at their stored widths. y points right."""

import numpy as np

from drivehouse.ingest.synthetic.carla_routes import FIRST_FRAME, Routes, distance_m
from drivehouse.ingest.synthetic.containers import Arrays
from drivehouse.ingest.synthetic.dreamer_rules import ONCOMING, SAME_DIRECTION, Flags
from drivehouse.ingest.synthetic.motion import Floats, Ints, smoothstep

_EVALUATED, _SKIPPED, _NO_FUTURE = 0, 1, 2
_WAYPOINTS, _ROUTE_POINTS = 10, 20
_NONE = 99.0
# The lanes and their traffic stay the same for a stretch of frames.
_STRETCH_FRAMES = 12


def sample_block(
    rng: np.random.Generator, routes: Routes, first_route_id: int, frame_counts: Ints, candidates: int
) -> Arrays:
    """Exactly `candidates` candidates on the `frame_counts` frames of each route."""
    route = np.repeat(np.arange(len(frame_counts)), frame_counts)
    position = np.arange(len(route)) - np.searchsorted(route, route)
    frame = FIRST_FRAME + position
    stretch = np.cumsum(position % _STRETCH_FRAMES == 0) - 1
    stretches = int(stretch.max(initial=0)) + 1
    frame_count = FIRST_FRAME + int(frame_counts.max()) + _WAYPOINTS
    speed_mps = routes.speed_mps(frame_count)

    in_bypass = routes.in_bypass(np.arange(frame_count))[route, frame]
    is_cut_short = (rng.random(len(frame_counts)) < 0.2)[route] & (position >= frame_counts[route] - 4)
    appeal = (rng.random((stretches, 1)) + rng.random((stretches, 2)) * [1.5, 1.3])[stretch]
    appeal -= 3 * (in_bypass | is_cut_short)[:, None]
    row, side = np.divmod(np.sort(np.argsort(-appeal.ravel(), kind="stable")[:candidates]), 2)
    is_skipped = in_bypass | (rng.random(stretches) < 0.6)[stretch]
    status = np.select([is_cut_short, is_skipped], [_NO_FUTURE, _SKIPPED], _EVALUATED)
    status[row] = _EVALUATED

    lane = 2 * stretch[row] + side
    is_oncoming = (side == 0) & (rng.random(2 * stretches) < 0.45)[lane]
    width_m = rng.choice([2.0, 3.0, 3.25, 3.5, 4.0], 2 * stretches, p=[0.06, 0.12, 0.17, 0.55, 0.1])[lane]
    at = route[row], frame[row]
    driven_m = distance_m(speed_mps)
    travel_m = driven_m[at[0][:, None], at[1][:, None] + np.arange(1, _WAYPOINTS + 1)] - driven_m[at][:, None]
    curvature_per_m = (routes.heading_rad(driven_m + 20) - routes.heading_rad(driven_m))[at] / 20
    is_busy = (rng.random((stretches, 1)) + 0.3 * rng.random((stretches, 2))).ravel()[lane] < 0.91
    # A junction draws nearer as the ego drives along its stretch.
    stretch_start = at[1] - position[row] % _STRETCH_FRAMES
    junction_m = rng.uniform(10, 104, stretches)[stretch[row]] - (driven_m[at] - driven_m[at[0], stretch_start])

    return {
        "frame_route_id": (first_route_id + route).astype(np.int32),
        "frame_frame": frame.astype(np.int32),
        "frame_status": status.astype(np.int8),
        "route_id": (first_route_id + at[0]).astype(np.int32),
        "frame": at[1].astype(np.int32),
        "side": side.astype(np.int8),
        "type": np.where(is_oncoming, ONCOMING, SAME_DIRECTION).astype(np.int8),
        "dist_junction": np.where(junction_m > 70, np.nan, np.maximum(junction_m, 10.5)).astype(np.float32),
        **_geometry(rng, 2.0 * side - 1, width_m, speed_mps[at], travel_m, curvature_per_m),
        **_traffic(rng, is_busy.astype(np.float64), width_m, speed_mps[at]),
    }


def _geometry(
    rng: np.random.Generator,
    rightward: Floats,
    width_m: Floats,
    speed_mps: Floats,
    travel_m: Floats,
    curvature_per_m: Floats,
) -> Arrays:
    count = len(width_m)
    transition_s = rng.uniform(0.8, 1.5, count)
    transition_m = np.maximum(5, speed_mps * transition_s)

    def planned_m(along_m: Floats) -> Floats:
        return width_m[:, None] * smoothstep(along_m / transition_m[:, None])

    def points_m(along_m: Floats, offset_m: Floats) -> Floats:
        turn_rad, right_m = curvature_per_m[:, None] * along_m, rightward[:, None] * offset_m
        x_m = along_m * (1 - turn_rad**2 / 6) - right_m * turn_rad
        return np.stack([x_m, along_m * turn_rad / 2 + right_m * (1 - turn_rad**2 / 2)], axis=-1)

    # The controller steers a little late, and now and then far too hard or too softly.
    gain = 1 + np.clip(0.045 * rng.standard_t(3, (count, 1)), -0.5, 0.5)
    offset_m = gain * planned_m(travel_m * rng.uniform(0.92, 1.0, (count, 1)))
    waypoints_m = points_m(travel_m, offset_m)
    lateral_m = rightward[:, None] * waypoints_m[..., 1]
    steps_m = np.diff(waypoints_m, axis=1, prepend=0)

    # Shrink each metre of road by the route's slope, so that its points lie about 1 m apart.
    along_m = np.zeros((count, _ROUTE_POINTS))
    for point in range(1, _ROUTE_POINTS):
        here_m = along_m[:, point - 1 : point]
        slope = (planned_m(here_m + 0.8) - planned_m(here_m)) / 0.8
        along_m[:, point : point + 1] = here_m + 1 / np.sqrt(1 + slope**2)

    scalars = {
        "width": width_m,
        "trans": transition_m,
        "T": transition_s,
        "disp": np.hypot(steps_m[..., 0], steps_m[..., 1]).sum(axis=1),
        "lat_end": lateral_m[:, -1],
        "lat_max": lateral_m.max(axis=1),
        "lat_end_route": offset_m[:, -1],
        "lat_max_route": offset_m.max(axis=1),
        "track_err_max": np.abs(offset_m - planned_m(travel_m)).max(axis=1),
        "speed": speed_mps,
    }
    return {
        "waypoints": waypoints_m.astype(np.float16),
        "route": points_m(along_m, planned_m(along_m)).astype(np.float16),
        # Steps of about 1 mm bring the compressed file near the published size.
        **{name: (np.round(values * 1024) / 1024).astype(np.float32) for name, values in scalars.items()},
    }


def _traffic(rng: np.random.Generator, busy: Floats, width_m: Floats, speed_mps: Floats) -> Arrays:
    """`busy` is 1 where the target lane has dense traffic, else 0."""

    def happens(quiet_chance: float, busy_chance: float) -> Flags:
        return rng.random(len(busy)) < quiet_chance + (busy_chance - quiet_chance) * busy

    count = len(busy)
    alongside = happens(0.02, 0.35)
    hits_target_lane = happens(0.01, 0.3) & (speed_mps > 1)
    hits_own_lane = happens(0.32, 0.32) & (speed_mps > 1) & ~hits_target_lane
    gap_m = np.where(happens(0.45, 0.97), rng.gamma(2, 12 - 10 * busy), _NONE)
    ttc_s = np.where(happens(0.3, 0.8), rng.gamma(2, 4 - 3.1 * busy), _NONE)
    crashes = [hits_target_lane, hits_own_lane]
    crash_step = np.select(crashes, [rng.integers(3, _WAYPOINTS, count), rng.integers(0, 3, count)], -1)
    crash_offset_m = np.select(crashes, [rng.uniform(1.5, width_m), rng.uniform(0, 1.4, count)], np.nan)
    return {
        "crash": hits_target_lane | hits_own_lane,
        "crash_t0": crash_step.astype(np.int8),
        "lat_at_crash": crash_offset_m.astype(np.float32),
        "alongside_t0": alongside,
        "tgt_gap": np.where(hits_target_lane, 0, np.minimum(gap_m, _NONE)).astype(np.float32),
        "ttc_end": np.minimum(ttc_s, _NONE).astype(np.float32),
    }
