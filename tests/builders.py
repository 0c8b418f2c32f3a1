"""Tiny sources in each native format, with values that a reader of the test can check by hand."""

import gzip
import json
import math
import pickle

import numpy as np
from support import write_json, write_jsonl

TRAIN_ROUTE = "training_1_scenario/routes_training/weather/Town12_Rep0_1_route0_01_01_00_00_00"
VAL_ROUTE = "validation_1_scenario/routes_validation/weather/Town13_Rep0_2_route0_01_01_00_00_00"
PARKING_ROUTE = "training_parking_lane/a/b/Town10_Rep0_3_route0_01_01_00_00_00"


def left_circle_pose(time_s, speed_mps=5.0, radius_m=20.0, start_rad=2.0):
    """World x, y and yaw of a car that turns left, in a right-handed world."""
    yaw = start_rad + speed_mps * time_s / radius_m
    return 100 + radius_m * math.sin(yaw), -50 - radius_m * math.cos(yaw), yaw


def pose_window(first_s=-2.0, last_s=6.0, anchor_us=3_000_000, **changes):
    def pose(time_s):
        x, y, yaw = left_circle_pose(time_s)
        rotation = {"qx": 0.0, "qy": 0.0, "qz": math.sin(yaw / 2), "qw": math.cos(yaw / 2)}
        return {"timestamp": anchor_us + round(time_s * 1e6), "x": x, "y": y, "z": 1.0, **rotation}

    times_s = np.arange(first_s, last_s + 1e-9, 0.02).round(6).tolist()
    return {
        "scene_id": "s1",
        "chunk_name": "chunk_7",
        "timestamp_us": anchor_us - 30_000,
        "t_frame_us": anchor_us,
        "past_s": 2.0,
        "future_s": 6.0,
        "camera_name": "front",
        "past": [pose(t) for t in times_s if t <= 0],
        "future": [pose(t) for t in times_s if t >= 0],
    } | changes


def manifest_entry(scene_id="s1", **changes):
    return {
        "scene_id": scene_id,
        "timestamp": "2970000",
        "camera_name": "front",
        "original_path": f"{scene_id}/2970000.png",
        "edited_path": f"{scene_id}/2970000-nano-banana.png",
        "pkl_path": f"{scene_id}/2970000.pkl",
        "hazard": "A dog runs out from behind a parked van",
        "objective": "Turn left",
        "mask_box": [10, 20, 30, 60],
        "prompt": "Add a dog",
        "status": "ok",
        "error": None,
    } | changes


def counterfactual_source(folder, entries=None, pickled=None):
    """`pickled` is the bytes of every scene's pickle; by default a left turn."""
    entries = entries or [manifest_entry()]
    for entry in entries:
        (folder / entry["scene_id"]).mkdir(parents=True, exist_ok=True)
        data = pickled or pickle.dumps(pose_window(scene_id=entry["scene_id"]))
        (folder / entry["scene_id"] / "2970000.pkl").write_bytes(data)
    return write_jsonl(folder / "manifest.jsonl", entries).parent


def psi_track(frames, said, centres_px=None):
    """`said` maps each annotator to their key frames: {frame: label}."""
    frames = list(frames)
    return {
        "observed_frames": frames,
        "cv_annotations": {"bboxes": [[x - 10, 300, x + 10, 400] for x in centres_px or [100] * len(frames)]},
        "cognitive_annotations": {
            annotator: {
                "intent": [labels.get(frame, "") for frame in frames],
                "key_frame": [int(frame in labels) for frame in frames],
                "description": ["why" if frame in labels else "" for frame in frames],
            }
            for annotator, labels in said.items()
        },
    }


def psi_file(root, name, document, video="video_0001", part="trainval"):
    kind = "cv_annotation" if name == "cv_annotation" else "cognitive_annotation_key_frame"
    return write_json(root / part / "annotations" / kind / video / f"{name}.json", {"video_name": video} | document)


def psi_source(root, tracks, **where):
    psi_file(root, "pedestrian_intent", {"pedestrians": tracks}, **where)
    return root


def llava_entry(window_end, answer, annotator="annotator_0", agent="ped_1", video="trainval/videos/video_0001.mp4"):
    question = f"<video>\nObserving frames 0 to {window_end}, will pedestrian {agent} cross the road?"
    return {
        "id": f"video_0001_{agent}_w0-{window_end}_{annotator}",
        "video": video,
        "window_start": 0,
        "window_end": window_end,
        "conversations": [{"from": "human", "value": question}, {"from": "gpt", "value": answer}],
    }


FREE_LANE = {
    "route_id": 0,
    "side": 0,
    "type": 1,
    "width": 3.5,
    "trans": 10.0,
    "T": 1.0,
    "speed": 8.0,
    "disp": 20.0,
    "crash": False,
    "crash_t0": -1,
    "lat_at_crash": 0.0,
    "alongside_t0": False,
    "tgt_gap": 99.0,
    "ttc_end": 99.0,
    "dist_junction": math.nan,
    "lat_end": 3.5,
    "lat_max": 3.75,
    "lat_end_route": 3.5,
    "lat_max_route": 3.625,
    "track_err_max": 0.25,
}


def shifted(side, points):
    """A lane change in the source's axes, where left is negative y."""
    return np.column_stack([np.arange(1, points + 1) * 2.0, np.linspace(0.5, 3.5, points) * (1 if side else -1)])


def dreamer_main(folder, candidates, routes=(TRAIN_ROUTE, VAL_ROUTE), **changes):
    """Each candidate is its differences from FREE_LANE, with a frame."""
    rows = [FREE_LANE | candidate for candidate in candidates]
    frames = sorted({(row["route_id"], row["frame"]) for row in rows})
    arrays = {name: np.array([row[name] for row in rows]) for name in rows[0]} | {
        "route_names": np.array(routes),
        "waypoints": np.array([shifted(row["side"], 10) for row in rows], dtype=np.float16),
        "route": np.array([shifted(row["side"], 20) for row in rows], dtype=np.float16),
        "frame_route_id": np.array([route for route, _ in frames]),
        "frame_frame": np.array([frame for _, frame in frames]),
        "frame_status": np.zeros(len(frames), dtype=np.int8),
    }
    return _save(folder, "lane_change_v2.npz", arrays | changes)


def dreamer_classes(folder, lane_changes, waits, routes=(TRAIN_ROUTE, VAL_ROUTE)):
    """Rows of (route id, frame, side) and of (route id, frame, wait_crash)."""
    lc, wait = np.array(lane_changes, dtype=int).reshape(-1, 3).T, np.array(waits, dtype=int).reshape(-1, 3).T
    arrays = {
        "route_names": np.array(routes),
        "lc_route_id": lc[0],
        "lc_frame": lc[1],
        "lc_side": lc[2],
        "lc_waypoints": np.array([shifted(side, 10) for side in lc[2]]),
        "lc_route": np.array([shifted(side, 20) for side in lc[2]]),
        "wait_route_id": wait[0],
        "wait_frame": wait[1],
        "wait_crash": wait[2].astype(bool),
    }
    return _save(folder, "cf_lane_change_v2.npz", arrays)


def dreamer_bypasses(folder, route=PARKING_ROUTE):
    arrays = {
        "route_names": np.array([VAL_ROUTE, route], dtype="S"),
        "scenario_names": np.array(["ConstructionObstacle", "ParkedObstacle"]),
        "answer_names": np.array(["lane_right", "wait", "lane_left"]),
        "seg_route_id": [1],
        "seg_scenario": [1],
        "seg_side": [0],
        "frame_seg": [0, 0],
        "frame": [4, 5],
        "answer": [1, 2],
        "visible": [False, True],
    }
    return _save(folder, "bypass_index.npz", arrays)


def dreamer_sizes(share):
    """That share of the card's counts, as the sample writer's arguments."""
    counts = {"frames": 2_061_176, "candidates": 1_197_005, "routes": 16_255}
    return {name: round(count * share) for name, count in counts.items()}


def _save(folder, name, arrays):
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / name, **arrays)
    return folder


def simlingo_route(root, route, frames, result=None):
    """The left circle at 4 Hz, in CARLA's left-handed world."""
    folder = root / "data" / "simlingo" / route
    (folder / "measurements").mkdir(parents=True, exist_ok=True)
    for frame in frames:
        x, y, yaw = left_circle_pose(frame / 4)
        cos, sin = math.cos(-yaw), math.sin(-yaw)
        matrix = [[cos, -sin, 0, x], [sin, cos, 0, -y], [0, 0, 1, 0], [0, 0, 0, 1]]
        measurement = {"speed": 5.0, "ego_matrix": matrix, "command": 1, "walker_hazard": frame == 3, "steer": -0.1}
        (folder / "measurements" / f"{frame:04d}.json.gz").write_bytes(gzip.compress(json.dumps(measurement).encode()))
    if result:
        (folder / "results.json.gz").write_bytes(gzip.compress(json.dumps(result).encode()))
    return root
