import gzip
import json
import pickle
import tarfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
import pytest
from PIL import Image, ImageChops
from scipy.spatial.transform import Rotation

from drivehouse.ingest.formats.synthetic_label import is_synthetic
from drivehouse.ingest.synthetic import counterfactual, dreamer, dreamer_rules, evaluation, psi, simlingo

TINY_WRITERS = {
    "evaluation": partial(evaluation.write, records=3, images=2),
    "counterfactual": partial(counterfactual.write, scenes=1),
    "psi": partial(psi.write, videos=3, clips=1, frames=3),
    "dreamer": partial(dreamer.write, frames=60, candidates=40, routes=3),
    "dreamer archive": partial(dreamer.write, frames=3, candidates=0, routes=3, archive=True),
    "simlingo": partial(simlingo.write, routes=3, frames=2, images=1),
}


def contents(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_json(path: Path) -> Any:
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


@pytest.mark.parametrize("write", TINY_WRITERS.values(), ids=TINY_WRITERS)
def test_a_source_is_marked_and_its_bytes_depend_only_on_the_seed(
    write: Callable[..., object], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    write(tmp_path / "first", seed=1)
    write(tmp_path / "other", seed=2)
    monkeypatch.setattr(time, "time", lambda: 1e9)
    write(tmp_path / "again", seed=1)
    assert is_synthetic(tmp_path / "first")
    assert contents(tmp_path / "first") == contents(tmp_path / "again") != contents(tmp_path / "other")


def test_de_and_us_have_exact_counts_and_no_common_scene(tmp_path: Path) -> None:
    evaluation.write(tmp_path / "de", records=1000, images=3)
    evaluation.write(tmp_path / "us", country="US", records=1000, images=0)
    de, us = (read_lines(tmp_path / country / "dataset.jsonl") for country in ("de", "us"))
    assert len({(row["scene_id"], row["timestamp_us"]) for row in de}) == len(de) == 1000
    assert [sum(row["difficulty"] == "hard" for row in rows) for rows in (de, us)] == [143, 100]
    assert {row["scene_id"] for row in de}.isdisjoint(row["scene_id"] for row in us)
    assert "shard_id" in us[0] and "shard_id" not in de[0]
    members = []
    for part in (0, 1):
        with zipfile.ZipFile(tmp_path / "de" / "camera" / f"camera_0{part}.zip") as archive:
            members += archive.namelist()
    assert members == ["{chunk_name}/{scene_id}/{timestamp_us}.png".format(**row) for row in de[:3]]


def test_objectives_match_the_motion(tmp_path: Path) -> None:
    evaluation.write(tmp_path, records=300, images=0)
    for row in read_lines(tmp_path / "dataset.jsonl"):
        future = np.array(row["ground_truth_waypoints"])
        assert (len(row["egomotion"]), len(future), row["egomotion"][-1]) == (9, 24, [0, 0, 0])
        if "left" in row["objective"]:
            assert future[-1, 1] > 2
        if "right" in row["objective"]:
            assert future[-1, 1] < -2
        if "red light" in row["objective"]:
            assert future[-1, 0] - future[-2, 0] < 0.01


@pytest.fixture(scope="module")
def edits(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("counterfactual")
    counterfactual.write(folder, scenes=14)
    return folder


def test_a_hazard_changes_pixels_only_inside_its_mask_box(edits: Path) -> None:
    rows = read_lines(edits / "manifest.jsonl")
    assert [row["status"] == "ok" for row in rows] == [True] * 7 + [False] + [True] * 6
    failed = rows.pop(7)
    assert failed["error"] and not (edits / failed["edited_path"]).exists()
    for row in rows:
        with (
            Image.open(edits / row["original_path"]) as before,
            Image.open(edits / row["edited_path"]) as after,
        ):
            changed = ImageChops.difference(before, after).getbbox()
        assert changed is not None
        left, top, right, bottom = row["mask_box"]
        assert 0 <= left < changed[0] < changed[2] < right <= 640
        assert 0 <= top < changed[1] < changed[3] < bottom <= 360


def test_world_poses_face_the_way_they_move_and_stop_short_of_the_window(edits: Path) -> None:
    for path in edits.rglob("*.pkl"):
        window = pickle.loads(path.read_bytes())
        assert window["t_frame_us"] != window["timestamp_us"]
        assert -2_000_000 < window["past"][0]["timestamp"] - window["t_frame_us"] <= -1_995_000
        assert 5_995_000 <= window["future"][-1]["timestamp"] - window["t_frame_us"] < 6_000_000
        now, soon = (np.array(list(window["future"][index].values())[1:]) for index in (0, 10))
        step_m = Rotation.from_quat(now[3:]).inv().apply(soon[:3] - now[:3])
        assert step_m / np.linalg.norm(step_m) == pytest.approx([1, 0, 0], abs=0.02)


def test_psi_upload_has_gaps_silence_and_answers_from_filled_labels(tmp_path: Path) -> None:
    psi.write(tmp_path, videos=3, clips=0, frames=150)
    tracks = {
        (path.parent.name, track_id): track
        for path in tmp_path.rglob("pedestrian_intent.json")
        for track_id, track in read_json(path)["pedestrians"].items()
    }
    assert {video for video, _ in tracks} == {"video_0001", "video_0112", "video_0147"}
    assert any(np.diff(track["observed_frames"]).max() > 1 for track in tracks.values())
    track = tracks["video_0001", "track_0"]
    assert not all(any(lists["key_frame"]) for lists in track["cognitive_annotations"].values())

    questions = read_json(tmp_path / "annotations" / "llava_pedestrian_intent_trainval.json")
    answers = {question["id"]: question["conversations"][1]["value"] for question in questions}
    annotator, lists = next(iter(track["cognitive_annotations"].items()))
    label = [intent for intent in lists["intent"][:135] if intent][-1]
    wording = {"cross": "has the", "not_cross": "does not have", "not_sure": "not sure"}[label]
    assert wording in answers[f"video_0001_track_0_w45-134_{annotator}"]


def test_psi_release_has_a_split_file_and_a_playable_clip(tmp_path: Path) -> None:
    psi.write(tmp_path, videos=3, clips=1, frames=4, layout="release")
    splits = read_json(tmp_path / "PSI2.0_Test" / "splits" / "PSI2_split.json")
    assert splits == {"train": ["video_0001"], "val": ["video_0112"], "test": ["video_0147"]}
    with av.open(tmp_path / "PSI2.0_TrainVal" / "videos" / "video_0001.mp4") as video:
        assert video.streams.video[0].average_rate == 30
        assert [(frame.width, frame.height) for frame in video.decode(video=0)] == [(1280, 720)] * 4


def test_dreamer_has_exact_counts_and_publishes_what_its_stored_values_give(tmp_path: Path) -> None:
    labels = dreamer.write(tmp_path, frames=25_001, candidates=14_003, routes=197)
    with np.load(tmp_path / "lane_change_v2.npz") as file:
        main = dict(file)
    names = main["route_names"]
    assert len(set(names)) == 197
    assert len(set(zip(main["frame_route_id"], main["frame_frame"], strict=True))) == 25_001
    assert len(set(zip(main["route_id"], main["frame"], main["side"], strict=True))) == 14_003
    assert all(0.02 < 1 - passes.mean() < 0.7 for passes in dreamer_rules.checks(main).values())

    classes = dreamer_rules.classify(main)
    assert labels.lc_route_name.tolist() == names[main["route_id"][classes.is_class_1]].tolist()
    assert labels.wait_route_name.tolist() == names[classes.wait_route_id].tolist()
    assert len(labels.lc_frame) / 14_003 == pytest.approx(116_471 / 1_197_005, abs=0.03)
    assert len(labels.wait_frame) / 25_001 == pytest.approx(383_756 / 2_061_176, abs=0.03)
    rightward_m = main["route"][:, 5, 1]
    assert rightward_m[main["side"] == 0].mean() < 0 < rightward_m[main["side"] == 1].mean()


def test_dreamer_archive_holds_its_marker_and_the_three_files(tmp_path: Path) -> None:
    dreamer.write(tmp_path, frames=60, candidates=40, routes=3, archive=True)
    assert {path.name for path in tmp_path.iterdir()} == {"SYNTHETIC.txt", "dreamer_lc_v2.tar.gz"}
    with tarfile.open(tmp_path / "dreamer_lc_v2.tar.gz") as archive:
        assert archive.getnames() == [
            "SYNTHETIC.txt",
            "lane_change_v2.npz",
            "cf_lane_change_v2.npz",
            "bypass_index.npz",
        ]


def test_impossible_counts_are_refused(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="two sides"):
        dreamer.write(tmp_path, frames=3, candidates=7, routes=1)
    with pytest.raises(ValueError, match="204 videos"):
        psi.write(tmp_path, videos=205)


def test_simlingo_drives_the_dreamer_routes(tmp_path: Path) -> None:
    dreamer.write(tmp_path / "dreamer", frames=200, candidates=200, routes=5)
    simlingo.write(tmp_path, routes=3, frames=40 + 23, images=0)
    root = tmp_path / "data" / "simlingo"

    def measurement(name: str, frame: int) -> Any:
        return read_json(root / name / "measurements" / f"{frame:04d}.json.gz")

    with np.load(tmp_path / "dreamer" / "lane_change_v2.npz") as main:
        names, ours = main["route_names"], main["route_id"] < 3
        assert ours.any()
        for route_id, frame, speed_mps in zip(*(main[f][ours] for f in ("route_id", "frame", "speed")), strict=True):
            assert measurement(names[route_id], frame)["speed"] == pytest.approx(speed_mps, abs=1e-3)
    assert len(measurement(names[0], 49 + 13)) == 34

    with np.load(tmp_path / "dreamer" / "bypass_index.npz") as bypass:
        for name in names[:3]:
            segment = bypass["route_names"][bypass["seg_route_id"]].tolist().index(name)
            answers = bypass["answer_names"][bypass["answer"]]
            row = np.flatnonzero((bypass["frame_seg"] == segment) & (answers != "wait"))[0]
            now, later = (np.array(measurement(name, bypass["frame"][row] + k)["ego_matrix"]) for k in (0, 10))
            right_m = (now[:3, :3].T @ (later[:3, 3] - now[:3, 3]))[1]
            assert right_m > 1 if answers[row] == "lane_right" else right_m < -1


FREE_LANE = {
    "route_id": 4, "frame": 10, "type": 1, "width": 3.5, "speed": 10.0, "disp": 25.0, "lat_end_route": 3.5,
    "track_err_max": 0.1, "crash": False, "lat_at_crash": np.nan, "alongside_t0": False, "tgt_gap": 99.0,
    "ttc_end": 99.0, "dist_junction": np.nan,
}  # fmt: skip
BLOCKED = {"alongside_t0": True}


@pytest.mark.parametrize(
    ("changes", "class_1", "wait_crash"),
    [
        pytest.param([{}], [True], [], id="free lane"),
        pytest.param([{"tgt_gap": 5.0, "ttc_end": 2.0, "width": 2.5, "lat_end_route": 2.0}], [True], [], id="limits"),
        pytest.param([{"tgt_gap": 4.9}], [False], [False], id="gap under half a second"),
        pytest.param([{"ttc_end": 1.9}], [False], [False], id="closing fast"),
        pytest.param([{"lat_end_route": 4.3}], [False], [], id="overshoots"),
        pytest.param([{"track_err_max": 0.6}], [False], [], id="leaves its route"),
        pytest.param([{"dist_junction": 55.0}], [True], [], id="junction beyond the travel"),
        pytest.param([{"dist_junction": 55.0, "type": 2}], [False], [], id="oncoming needs more room"),
        pytest.param([BLOCKED | {"disp": 4.0}], [False], [], id="standing is not waiting"),
        pytest.param([BLOCKED, {}], [False, True], [], id="other side free"),
        pytest.param([BLOCKED, {"width": 2.0}], [False, False], [False], id="other side too narrow"),
        pytest.param([BLOCKED | {"width": 2.0}], [False], [], id="no usable lane"),
        pytest.param([{"crash": True, "lat_at_crash": 1.5}], [False], [True], id="crash in the target lane"),
        pytest.param([BLOCKED | {"crash": True, "lat_at_crash": 1.4}], [False], [], id="crash in its own lane"),
    ],
)
def test_rules_on_one_frame(changes: list[dict[str, Any]], class_1: list[bool], wait_crash: list[bool]) -> None:
    candidates = {name: np.array([(FREE_LANE | change)[name] for change in changes]) for name in FREE_LANE}
    classes = dreamer_rules.classify(candidates)
    assert classes.is_class_1.tolist() == class_1
    assert classes.wait_crash.tolist() == wait_crash
    assert list(zip(classes.wait_route_id, classes.wait_frame, strict=True)) == [(4, 10)] * len(wait_crash)
