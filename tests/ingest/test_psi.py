import json
from collections import Counter, defaultdict

import pytest
from builders import llava_entry, psi_file, psi_source, psi_track
from PIL import Image
from support import REAL, needs_real_files, rows, run, value, write_json

from drivehouse import DrivehouseError
from drivehouse.ingest.synthetic import psi

CROSSES = "The pedestrian has the crossing intention."


def test_intents_fill_forward_over_observed_frames(house, tmp_path):
    track = psi_track([3, 4, 9, 10], {"zoe": {4: "cross", 10: "not_sure"}, "abe": {}})
    track["cognitive_annotations"]["zoe"]["promts"] = ["", {"pedestrian": "walks"}, "", ""]
    house.ingest(psi_source(tmp_path / "psi", {"track_1": track}))
    said = "SELECT frame, annotator_order, label, is_key_frame, reason, extra FROM intents"
    said += " WHERE annotator = ? ORDER BY frame"
    assert house.sql(said, ["zoe"]).rows() == [
        (3, 0, None, False, None, None),
        (4, 0, "cross", True, "why", '{"promts":{"pedestrian":"walks"}}'),
        (9, 0, "cross", False, None, None),
        (10, 0, "not_sure", True, "why", None),
    ]
    assert {row[1:3] for row in house.sql(said, ["abe"]).rows()} == {(1, None)}


def test_votes_with_a_tie_and_without_labels(house, tmp_path):
    said = {"a": {1: "cross"}, "b": {2: "not_cross", 3: "cross"}, "c": {3: "not_sure"}, "d": {}}
    house.ingest(psi_source(tmp_path / "psi", {"track_1": psi_track(range(4), said)}))
    votes = house.sql("SELECT label, n_annotators, n_labelled, agreement, p_cross FROM intent_votes ORDER BY frame")
    assert votes.rows() == [
        (None, 4, 0, 0, None),
        ("cross", 4, 1, 0.25, 1),
        (None, 4, 2, 0.25, 0.5),
        ("cross", 4, 3, 0.5, 2 / 3),
    ]


def test_driving_decisions_fill_in_numeric_order(house, tmp_path):
    def frame(speed="", direction=""):
        said = {"driving_decision_speed": speed, "driving_decision_direction": direction}
        return {"cognitive_annotation": {"a": said | {"explanation": speed and "why", "key_frame": int(bool(speed))}}}

    frames = {
        "frame_1": frame(),
        "frame_100": frame("decreaseSpeed"),
        "frame_101": frame(),
        "frame_2": frame("maintainSpeed", "turnLeft"),
        "frame_99": frame(),
    }
    psi_file(tmp_path / "psi", "driving_decision", {"frames": frames})
    house.ingest(tmp_path / "psi")
    labels = "SELECT list(label ORDER BY frame) FROM intents WHERE task = ? AND agent = 'ego'"
    assert value(house, labels, ["speed"]) == [None, "maintainSpeed", "maintainSpeed", "decreaseSpeed", "decreaseSpeed"]
    assert value(house, labels, ["direction"]) == [None, *["turnLeft"] * 4]


def test_boxes_speed_and_gps(house, tmp_path):
    def seen(kind):
        return {"object_type": kind, "track_id": "track_1", "bbox": [90, 300, 110, 400], "observed_frames": [0]}

    objects = {"pedestrian_track_1": seen("pedestrian"), "car_track_1": seen("car")}
    frames = {"frame_0": {"speed(km/hr)": "36", "gps": "N1 W2", "cv_annotation": objects}, "frame_1": None}
    psi_file(tmp_path / "psi", "cv_annotation", {"frames": frames | {"frame_30": {"cv_annotation": {}}}})
    house.ingest(psi_source(tmp_path / "psi", {"track_1": psi_track([0], {"a": {}})}))
    assert house.sql("SELECT object_type, agent, x1, y2 FROM boxes ORDER BY ALL").rows() == [
        ("car", "track_1", 90, 400),
        ("pedestrian", "track_1", 90, 400),
    ]
    assert house.sql("SELECT frame, time_s, speed, extra, image FROM frames ORDER BY frame").rows() == [
        (0, 0, 10, '{"gps":"N1 W2"}', "trainval/videos/video_0001.mp4#frame=0"),
        (30, 1, None, None, "trainval/videos/video_0001.mp4#frame=30"),
    ]


def test_splits_of_the_upload_and_its_held_out_videos(house, tmp_path):
    tracks = {"track_1": psi_track([0], {"a": {}})}
    for number in (1, 110, 111, 112, 146, 147):
        psi_source(tmp_path / "psi", tracks, video=f"video_{number:04d}")
    psi_source(tmp_path / "psi", tracks, part="test")
    asked = [llava_entry(0, CROSSES), llava_entry(0, CROSSES, video="test/videos/video_0001.mp4")]
    write_json(tmp_path / "psi" / "annotations" / "llava_pedestrian_intent_all.json", asked)
    house.ingest(tmp_path / "psi")
    assert dict(house.sql("SELECT scene_id, split FROM scenes").rows()) == {
        "video_0001": "train",
        "video_0110": "train",
        "video_0111": None,
        "video_0112": "val",
        "video_0146": "val",
        "video_0147": "test",
        "test/video_0001": "eval",
    }
    assert house.sql("SELECT scene_id, agent, label, annotator FROM questions ORDER BY ALL").rows() == [
        ("test/video_0001", "track_1", "cross", "annotator_0"),
        ("video_0001", "track_1", "cross", "annotator_0"),
    ]


def test_the_releases_split_file_decides(house, tmp_path):
    for video, part in (
        ("video_0001", "PSI2.0_TrainVal"),
        ("video_0002", "PSI2.0_TrainVal"),
        ("video_0150", "PSI2.0_Test"),
    ):
        psi_source(tmp_path / "psi", {"track_1": psi_track([0], {"a": {}})}, video=video, part=part)
    write_json(tmp_path / "psi/PSI2.0_TrainVal/splits/PSI2_split.json", {"val": ["video_0001"], "test": ["video_0150"]})
    house.ingest(tmp_path / "psi")
    assert value(house, "SELECT list(split ORDER BY scene_id) FROM scenes") == ["val", None, "test"]


def test_both_layouts_give_the_same_labels(house, tmp_path):
    for layout in ("upload", "release"):
        psi.write(tmp_path / layout, videos=3, clips=0, frames=60, layout=layout)
        house.ingest(tmp_path / layout, name=layout)
    for table in ("intents", "boxes"):
        upload, release = (
            house.sql(f"SELECT * EXCLUDE (dataset) FROM {table} WHERE dataset = ? ORDER BY ALL", [name])
            for name in ("upload", "release")
        )
        assert len(upload) > 100
        assert upload.equals(release)


def test_video_frames_are_read_in_any_order(demo):
    late, early, again, beyond = (
        demo.image("psi", f"trainval/videos/video_0001.mp4#frame={n}") for n in (60, 0, 60, 9999)
    )
    assert (late.size, beyond) == ((1280, 720), None)
    assert late.tobytes() == again.tobytes() != early.tobytes()


def test_a_bad_track_is_named_or_skipped(house, tmp_path):
    tracks = {"track_1": psi_track([0, 1], {"a": {1: "maybe"}}), "track_2": psi_track([0], {"a": {0: "cross"}})}
    source = psi_source(tmp_path / "psi", tracks)
    with pytest.raises(
        DrivehouseError, match=r"intent.json: pedestrian track_1: annotator a: field intent\[1\]: 'maybe'"
    ):
        house.ingest(source)
    house.ingest(source, skip_bad=True)
    assert value(house, "SELECT list(agent) FROM intents") == ["track_2"]
    assert value(house, "SELECT file FROM rejects").endswith("video_0001/pedestrian_intent.json")


@needs_real_files
def test_real_annotations_agree_with_counts_taken_from_the_json(house):
    root = REAL / "psi" / "PSI2.0_TrainVal"
    splits = {
        v: split for split, videos in json.loads((root / "splits/PSI2_split.json").read_text()).items() for v in videos
    }
    said = defaultdict(list)
    for file in root.glob("annotations/*/*/pedestrian_intent.json"):
        for agent, track in json.loads(file.read_text())["pedestrians"].items():
            for annotation in track["cognitive_annotations"].values():
                label = None
                for frame, intent in zip(track["observed_frames"], annotation["intent"], strict=True):
                    label = intent or label
                    said[file.parent.name, frame, agent].append(label)
    statements = [
        (splits.get(video), label, video, frame)
        for (video, frame, _), labels in said.items()
        for label in labels
        if label
    ]

    assert run(house, "ingest", REAL / "psi").exit_code == 0
    counts = rows(house, "FROM class_counts WHERE task = 'crossing'")
    assert {(row["split"], row["label"]): row["n"] for row in counts} == Counter(each[:2] for each in statements)
    assert {(row["split"], row["label"]): row["frames"] for row in counts} == Counter(
        each[:2] for each in set(statements)
    )
    votes = rows(house, "FROM intent_votes WHERE task = 'crossing'")
    assert len(votes) == len(said) > 4000
    for row in votes:
        labels = said[row["scene_id"], row["frame"], row["agent"]]
        tally = Counter(filter(None, labels))
        (top, most), (_, next_most) = [*tally.most_common(), (None, 0), (None, 0)][:2]
        assert (row["label"], row["n_annotators"]) == (top if most > next_most else None, len(labels))
        assert (row["n_labelled"], row["agreement"]) == (tally.total(), most / len(labels))
        assert row["p_cross"] == (tally["cross"] / tally.total() if tally else None)


def test_a_video_in_two_splits_is_refused(house, tmp_path):
    write_json(tmp_path / "psi/trainval/splits/PSI2_split.json", {"train": ["video_0001"], "val": ["video_0001"]})
    with pytest.raises(DrivehouseError, match="video_0001 is in both train and val"):
        house.ingest(psi_source(tmp_path / "psi", {"track_1": psi_track([0], {"a": {}})}))


@pytest.mark.parametrize("folder", ["frames", "trainval/frames"])
def test_extracted_frames_stand_in_for_their_own_video_only(house, tmp_path, folder):
    tracks = {"track_0": psi_track([7], {"a": {7: "cross"}})}
    root = psi_source(psi_source(tmp_path / "psi", tracks), tracks, part="test")
    house.ingest(root)
    (root / folder / "video_0001").mkdir(parents=True)
    Image.new("RGB", (8, 4)).save(root / folder / "video_0001" / "007.jpg")
    images = {row["scene_id"]: house.image("psi", row["image"]) for row in rows(house, "FROM frames")}
    assert (images["video_0001"].size, images["test/video_0001"]) == ((8, 4), None)
