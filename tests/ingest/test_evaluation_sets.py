import json

import pytest
from support import de_record, de_source, rows, run, value

from drivehouse import DrivehouseError
from drivehouse.ingest.synthetic import evaluation


def test_every_field_is_kept(house, tmp_path):
    turning_left = [[step, step / 2, step / 100] for step in range(1, 25)]
    record = de_record("a", 5_100_000, ground_truth_waypoints=turning_left, difficulty="hard", weather="rain")
    house.ingest(de_source(tmp_path / "de", [record]))
    (sample,) = rows(house, "FROM samples")
    expected = {
        "dataset": "de_eval",
        "scene_id": "a",
        "frame": 5_100_000,
        "time_s": 5.1,
        "speed": 10,
        "objective": "Drive straight",
        "difficulty": "hard",
        "image": "chunk_1/a/5100000.png",
        "split": "eval",
        "country": "DE",
        "chunk": "chunk_1",
        "extra": '{"weather":"rain"}',
    }
    assert {name: sample[name] for name in expected} == expected
    assert sample["past"]["t"] == [-2, -1.75, -1.5, -1.25, -1, -0.75, -0.5, -0.25, 0]
    last = "SELECT t, x, y, heading FROM waypoints WHERE kind = 'future' ORDER BY t DESC LIMIT 1"
    assert house.sql(last).rows() == [(6, 24, 12, 0.24)]


def test_us_rows_are_told_by_their_shard_id(house, tmp_path):
    house.ingest(de_source(tmp_path / "set", [de_record(shard_id=0)]))
    assert house.sql("SELECT dataset, country, extra FROM samples").rows() == [("us_eval", "US", '{"shard_id":0}')]


@pytest.mark.parametrize("stored_format", [1, 2])
def test_only_de_warns_of_its_hard_frames(house, tmp_path, stored_format):
    house.ingest([de_source(tmp_path / "de", [de_record()]), de_source(tmp_path / "us", [de_record(shard_id=0)])])
    if stored_format == 1:
        snapshot = json.loads(house.store.snapshot_path(1).read_text())
        for dataset in snapshot["datasets"]:
            del dataset["facts"]["cautions"]
        house.store.snapshot_path(1).write_text(json.dumps(snapshot | {"format": 1, "corrections": []}))
    notes = {name: " ".join(house.leaderboard(name).notes) for name in ("de_eval", "us_eval")}
    assert [name for name in notes if "'hard' frames" in notes[name]] == ["de_eval"]


@pytest.mark.parametrize("zipped", [True, False])
def test_frames_are_read_in_place_and_may_be_missing(house, tmp_path, zipped):
    evaluation.write(tmp_path / "de", records=3, images=2, zipped=zipped)
    house.ingest(tmp_path / "de")
    images = [house.image("de_eval", row["image"]) for row in rows(house, "FROM frames")]
    assert [image and image.size for image in images] == [(640, 360), (640, 360), None]


BAD_LINES = {
    "field timestamp_us: expected int": json.dumps(de_record("b", "noon")),
    "missing field objective": json.dumps({k: v for k, v in de_record("b").items() if k != "objective"}),
    "field egomotion[0][1]: expected a finite number": json.dumps(de_record("b", egomotion=[[0, float("nan"), 0]] * 9)),
    "expected 24 points, got 23": json.dumps(de_record("b", ground_truth_waypoints=[[1, 0, 0]] * 23)),
    "must end at the present anchor": json.dumps(de_record("b", egomotion=[[5, 0, 0]] * 9)),
    "field difficulty: 'medium' is not one of easy, hard": json.dumps(de_record("b", difficulty="medium")),
    "repeat those of line 1": json.dumps(de_record("a")),
    "leads outside the source": json.dumps(de_record("b", chunk_name="../..")),
    "not valid JSON": "{'scene_id': 'b'}",
    "half-downloaded": json.dumps(de_record("b"))[:300],
}


@pytest.mark.parametrize("cause", BAD_LINES)
def test_bad_input_names_file_line_and_cause(house, tmp_path, cause):
    source = de_source(tmp_path / "de", [de_record("a")])
    with (source / "dataset.jsonl").open("a") as file:
        file.write("\n" + BAD_LINES[cause])
    result = run(house, "ingest", source)
    assert result.exit_code == 1
    assert "dataset.jsonl, line 3: " in result.stderr
    assert cause in result.stderr


def test_skip_bad_keeps_the_good_rows_and_lists_the_others(house, tmp_path):
    source = de_source(tmp_path / "de", [de_record("a")])
    with (source / "dataset.jsonl").open("a") as file:
        file.write("\n".join([*BAD_LINES.values(), json.dumps(de_record("z"))]))
    house.ingest(source, skip_bad=True)
    assert house.sql("SELECT scene_id FROM samples ORDER BY ALL").rows() == [("a",), ("z",)]
    rejects = rows(house, "FROM rejects ORDER BY line")
    assert [(row["file"], row["line"]) for row in rejects] == [("dataset.jsonl", n) for n in range(2, 12)]
    assert all(cause in row["reason"] for cause, row in zip(BAD_LINES, rejects, strict=True))
    with pytest.raises(DrivehouseError, match="line 2"):
        house.ingest(source)


def test_a_failed_ingest_leaves_the_warehouse_as_it_was(house, tmp_path):
    house.ingest(de_source(tmp_path / "old", [de_record("old")]), name="old")
    before = sorted(house.store.root.rglob("*"))
    de_source(tmp_path / "both" / "a", [de_record("good")])
    de_source(tmp_path / "both" / "b", [de_record(shard_id=1), {"scene_id": "bad", "shard_id": 1}])
    with pytest.raises(DrivehouseError, match="line 2"):
        house.ingest(tmp_path / "both")
    assert sorted(house.store.root.rglob("*")) == before
    assert value(house, "SELECT list(scene_id) FROM frames") == ["old"]


def test_skip_bad_never_replaces_a_dataset_with_nothing(house, tmp_path):
    house.ingest(de_source(tmp_path / "de", [de_record()]))
    with pytest.raises(DrivehouseError, match=r"no usable frame.*difficulty"):
        house.ingest(de_source(tmp_path / "de", [de_record(difficulty="?")]), skip_bad=True)
    assert value(house, "SELECT count(*) FROM frames") == 1
