"""Synthetic SimLingo routes: measurements, results and a few images. The world is left-handed, y right."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from drivehouse.ingest.formats.synthetic_label import mark_synthetic
from drivehouse.ingest.synthetic.carla_routes import STEP_S, Routes, sample_routes
from drivehouse.ingest.synthetic.containers import write_json_gz
from drivehouse.ingest.synthetic.simlingo_drive import ExpertDrive, expert_drive, front_view

_FOLLOW_LANE = 4
_ROUTE_AHEAD_M = 2.5 + np.arange(40.0)
_INFRACTION_KINDS = (
    "collisions_layout",
    "collisions_pedestrian",
    "collisions_vehicle",
    "red_light",
    "stop_infraction",
    "outside_route_lanes",
    "min_speed_infractions",
    "yield_emergency_vehicle_infractions",
    "scenario_timeouts",
    "route_dev",
    "vehicle_blocked",
    "route_timeout",
)
# By route number modulo 16: percent driven, penalty factor and infraction. 5 and 11 are not "ok".
_MISHAPS: dict[int, tuple[float, float, str | None]] = {
    1: (100, 0.985, "min_speed_infractions"),
    3: (97, 0.99, "outside_route_lanes"),
    5: (100, 0.6, "collisions_vehicle"),
    11: (71, 1.0, None),
}


def write(folder: Path, *, routes: int = 6, frames: int = 150, images: int = 2, seed: int = 0) -> None:
    """Write `frames` measurements for each of the dreamer writer's first `routes` routes.

    The first `images` routes get pictures too. To cover dreamer routes of n frames, `frames` must be n + 23.
    """
    mark_synthetic(folder)
    all_routes = sample_routes(routes, seed)
    for number, name in enumerate(all_routes.names):
        rng = np.random.default_rng([seed, *b"simlingo", number])
        route, route_folder = all_routes[number : number + 1], folder / "data" / "simlingo" / name
        drive = expert_drive(route, frames)
        (route_folder / "measurements").mkdir(parents=True, exist_ok=True)
        for frame, measurement in enumerate(_measurements(rng, route, drive)):
            write_json_gz(route_folder / "measurements" / f"{frame:04d}.json.gz", measurement)
        write_json_gz(route_folder / "results.json.gz", _results(number, name, drive))
        if number < images:
            (route_folder / "rgb").mkdir(exist_ok=True)
            look = int(rng.integers(2**31))
            for frame in range(frames):
                front_view(route, drive, frame, look).save(route_folder / "rgb" / f"{frame:04d}.jpg", quality=85)


def _measurements(rng: np.random.Generator, route: Routes, drive: ExpertDrive) -> Iterator[dict[str, Any]]:
    frames = len(drive.speed_mps)
    target_mps = np.append(drive.speed_mps[1:], drive.speed_mps[-1:])
    acceleration_mps2 = (target_mps - drive.speed_mps) / STEP_S
    angles_rad = np.column_stack([drive.heading_rad, -0.002 * acceleration_mps2, rng.normal(0, 0.001, frames)])
    origin_m = rng.uniform(-2000, 2000, 2)
    matrix = np.tile(np.eye(4), (frames, 1, 1))
    matrix[:, :3, :3] = Rotation.from_euler("ZYX", angles_rad).as_matrix()
    matrix[:, :2, 3] = drive.position_m + origin_m
    # CARLA keeps its transforms in single precision.
    matrix = matrix.astype(np.float32)

    planned_m = drive.ahead_m(_ROUTE_AHEAD_M, is_shifted=True)
    original_m = drive.ahead_m(_ROUTE_AHEAD_M, is_shifted=False)
    targets_m = drive.ahead_m(np.array([50.0, 100.0]), is_shifted=False)
    aim_rad = np.arctan2(planned_m[:, 1, 1], planned_m[:, 1, 0])
    in_bypass = route.in_bypass(np.arange(frames))[0].tolist()
    speed_limit_mps = (50 if drive.speed_mps.max() < 50 / 3.6 else 80) / 3.6
    for frame, speed_mps in enumerate(drive.speed_mps.tolist()):
        brakes = bool(acceleration_mps2[frame] < -1 or target_mps[frame] < 0.05)
        is_waiting = brakes and in_bypass[frame]
        is_following = brakes and not is_waiting
        yield {
            "pos_global": matrix[frame, :2, 3].tolist(),
            "theta": float((drive.heading_rad[frame] + np.pi) % (2 * np.pi) - np.pi),
            "speed": speed_mps,
            "target_speed": float(target_mps[frame]),
            "speed_limit": speed_limit_mps,
            "target_point": targets_m[frame, 0].tolist(),
            "target_point_next": targets_m[frame, 1].tolist(),
            "command": _FOLLOW_LANE,
            "next_command": _FOLLOW_LANE,
            "aim_wp": planned_m[frame, 1].tolist(),
            "route": planned_m[frame].tolist(),
            "route_original": original_m[frame].tolist(),
            "changed_route": in_bypass[frame],
            "speed_reduced_by_obj_type": "vehicle.synthetic.hatchback" if is_following else None,
            "speed_reduced_by_obj_id": 100 + frame // 40 if is_following else None,
            "speed_reduced_by_obj_distance": 6 + 1.5 * speed_mps if is_following else None,
            "steer": round(float(aim_rad[frame]), 3),
            "throttle": 0.0 if brakes else min(1.0, 0.3 + float(acceleration_mps2[frame]) / 5),
            "brake": brakes,
            "control_brake": brakes,
            "junction": False,
            "vehicle_hazard": is_waiting,
            "vehicle_affecting_id": 99 if is_waiting else None,
            "light_hazard": False,
            "walker_hazard": False,
            "walker_affecting_id": None,
            "stop_sign_hazard": False,
            "stop_sign_close": False,
            "walker_close": False,
            "walker_close_id": None,
            "angle": float(aim_rad[frame] / (np.pi / 2)),
            "augmentation_translation": rng.uniform(-1.5, 1.5),
            "augmentation_rotation": rng.uniform(-20, 20),
            "ego_matrix": matrix[frame].tolist(),
        }


def _results(number: int, name: str, drive: ExpertDrive) -> dict[str, Any]:
    driven_percent, penalty, infraction = _MISHAPS.get(number % 16, (100, 1.0, None))
    duration_s = len(drive.speed_mps) * STEP_S
    return {
        "timestamp": name.rpartition("_Rep0_")[2],
        "index": 0,
        "route_id": "RouteScenario_0_rep0",
        "status": "Completed" if driven_percent > 94 else "Failed",
        "num_infractions": int(infraction is not None),
        "infractions": {kind: ["A synthetic infraction"] if kind == infraction else [] for kind in _INFRACTION_KINDS},
        "scores": {
            "score_route": driven_percent,
            "score_penalty": penalty,
            "score_composed": round(driven_percent * penalty, 3),
        },
        "meta": {
            "route_length": round(float(drive.distance_m[-1]) * 100 / driven_percent, 3),
            "duration_game": duration_s,
            "duration_system": 3 * duration_s,
        },
    }
