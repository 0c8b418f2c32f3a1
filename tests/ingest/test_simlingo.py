import gzip
import json
import shutil
import tarfile

import numpy as np
import pytest
from builders import TRAIN_ROUTE, VAL_ROUTE, dreamer_bypasses, dreamer_classes, simlingo_route
from support import REAL, needs_real_files, rows, value

import drivehouse
from drivehouse import DrivehouseError


def test_expert_paths_turn_left_and_stop_at_a_missing_frame(house, tmp_path):
    house.ingest(simlingo_route(tmp_path / "s", TRAIN_ROUTE, [*range(20), 21, 22, 30]))
    samples = {row["frame"]: row for row in rows(house, "FROM samples")}
    for kind, steps in (("past", np.arange(-8, 1)), ("future", np.arange(1, 11))):
        path, angle = samples[8][kind], steps / 4 * 5 / 20
        assert path["t"] == list(steps / 4)
        assert path["x"] == pytest.approx(20 * np.sin(angle))
        assert path["y"] == pytest.approx(20 * (1 - np.cos(angle)))
        assert path["heading"] == pytest.approx(angle)
    assert (samples[17]["future"]["t"], samples[22]["past"]["t"]) == ([0.25, 0.5], [-0.25, 0])
    assert [samples[0]["past"], samples[19]["future"], samples[30]["past"], samples[30]["future"]] == [None] * 4
    kept = {
        "speed": 5,
        "command": 1,
        "objective": "Turn left",
        "walker_hazard": True,
        "split": "train",
        "town": "Town12",
    }
    assert {name: samples[3][name] for name in kept} == kept
    assert (samples[3]["image"], json.loads(samples[3]["extra"])["steer"]) == (f"{TRAIN_ROUTE}/rgb/0003.jpg", -0.1)


def test_the_rule_for_a_routes_result(house, tmp_path):
    cases = [
        (100, 100, "red_light", True),
        (95, 80, "outside_route_lanes", True),
        (94, 80, "min_speed_infractions", False),
        (100, 70, "red_light", False),
    ]
    for n, (route, composed, infraction, _) in enumerate(cases):
        result = {
            "scores": {"score_route": route, "score_composed": composed},
            "infractions": {infraction: ["once"], "route_dev": []},
        }
        simlingo_route(tmp_path / "s", f"{TRAIN_ROUTE}{n}", [0], result)
    house.ingest(simlingo_route(tmp_path / "s", f"{TRAIN_ROUTE}9", [0]))
    assert value(house, "SELECT list(route_ok ORDER BY scene_id) FROM scenes") == [*(case[-1] for case in cases), None]


def test_a_folder_within_the_source_keeps_whole_route_names(house, tmp_path):
    root = simlingo_route(simlingo_route(tmp_path / "s", TRAIN_ROUTE, [0]), VAL_ROUTE, [0])
    house.ingest(root / "data" / "simlingo" / "validation_1_scenario" / "routes_validation")
    assert value(house, "SELECT list(scene_id) FROM scenes") == [VAL_ROUTE]


def test_only_the_buckets_that_changed_are_read_again(house, tmp_path):
    root = simlingo_route(simlingo_route(tmp_path / "s", TRAIN_ROUTE, [0]), VAL_ROUTE, [0])
    house.ingest(root)
    before = set(house.store.snapshot().files("frames"))
    house.ingest(simlingo_route(root, VAL_ROUTE, [1]))
    assert len(before & set(house.store.snapshot().files("frames"))) == 1
    assert value(house, "SELECT count(*) FROM frames") == 3


def test_a_failed_ingest_resumes_from_its_finished_buckets(house, tmp_path, capsys):
    root = simlingo_route(simlingo_route(tmp_path / "s", TRAIN_ROUTE, [0]), VAL_ROUTE, [0, 1])
    cut = root / "data" / "simlingo" / VAL_ROUTE / "measurements" / "0001.json.gz"
    cut.write_bytes(cut.read_bytes()[:40])
    with pytest.raises(DrivehouseError, match=r"0001\.json\.gz: .*half-downloaded"):
        house.ingest(root, workers=2)
    house.ingest(root, skip_bad=True)
    assert "1 of 2 shards are up to date" in capsys.readouterr().err
    assert value(house, "SELECT file FROM rejects") == f"{VAL_ROUTE}/measurements/0001.json.gz"


def test_instructions_join_the_labels_to_the_expert(house, tmp_path):
    house.ingest(dreamer_bypasses(dreamer_classes(tmp_path / "d", [(0, 1, 1)], [(0, 2, 0), (0, 14, 0)]), TRAIN_ROUTE))
    examples = "SELECT frame, instruction, round(path.y[-1], 2), image FROM instructions ORDER BY frame"
    assert [row[2:] for row in house.sql(examples).rows()] == [(-3.5, None), *[(None, None)] * 4]
    house.ingest(simlingo_route(tmp_path / "s", TRAIN_ROUTE, range(16)))
    expert_y_m, wait = round(20 * (1 - np.cos(2.5 * 5 / 20)), 2), "Wait for a gap before changing lanes."
    assert house.sql(examples).rows() == [
        (1, "Change lane to the right.", -3.5, f"{TRAIN_ROUTE}/rgb/0001.jpg"),
        (2, wait, expert_y_m, f"{TRAIN_ROUTE}/rgb/0002.jpg"),
        (4, wait, expert_y_m, f"{TRAIN_ROUTE}/rgb/0004.jpg"),
        (5, "Change lane to the left.", expert_y_m, f"{TRAIN_ROUTE}/rgb/0005.jpg"),
        (14, wait, None, f"{TRAIN_ROUTE}/rgb/0014.jpg"),
    ]


@needs_real_files
def test_real_measurements(house):
    house.ingest(REAL / "simlingo")
    stored = {
        int(f.name[:4]): json.loads(gzip.decompress(f.read_bytes())) for f in (REAL / "simlingo").rglob("*.json.gz")
    }
    found = house.sql("SELECT frame, speed, command, light_hazard, town, split FROM samples").rows()
    assert len(found) == 13
    assert sorted(found) == sorted(
        (n, m["speed"], m["command"], m["light_hazard"], "Town05", "train") for n, m in stored.items()
    )


@needs_real_files
def test_real_route_names_and_result(house, tmp_path):
    names = (REAL / "simlingo" / "route_names.txt").read_text().split()
    for name in names:
        simlingo_route(tmp_path / "s", name, [0], json.loads((REAL / "simlingo" / "results_example.json").read_text()))
    house.ingest(tmp_path / "s")
    assert value(house, "SELECT count_if(route_ok) FROM scenes") == len(set(names))
    assert set(house.sql("SELECT split, town FROM scenes").rows()) == {
        *(("train", town) for town in ("Town01", "Town04", "Town05", "Town10HD", "Town12")),
        ("val", "Town13"),
    }


@pytest.fixture
def chunked(tmp_path):
    """Two routes as folders, and as the release's chunks. One route runs on from a chunk into the next."""
    result = {"scores": {"score_route": 100, "score_composed": 100}, "infractions": {}}
    root = simlingo_route(simlingo_route(tmp_path / "s", TRAIN_ROUTE, range(14), result), VAL_ROUTE, range(3))
    training = sorted((root / "data" / "simlingo" / TRAIN_ROUTE).rglob("*.gz"), reverse=True)
    contents = {
        "training_1_scenario_chunk_001": training[:6],
        "training_1_scenario_chunk_002": training[6:],
        "validation_1_scenario_chunk_001": [root / "data" / "simlingo" / VAL_ROUTE],
    }
    (tmp_path / "chunks").mkdir()
    for name, files in contents.items():
        with tarfile.open(tmp_path / "chunks" / f"data_simlingo_{name}.tar.gz", "w:gz") as tar:
            for file in files:
                tar.add(file, file.relative_to(root))
    return root, sorted((tmp_path / "chunks").iterdir())


def test_chunks_give_the_rows_of_their_folders(house, chunked, tmp_path):
    root, chunks = chunked
    from_folders = drivehouse.open(tmp_path / "from-folders")
    from_folders.ingest(root)
    expected = rows(from_folders, "FROM samples ORDER BY scene_id, frame")
    house.ingest(chunks[0])
    assert len(expected) == 17 and rows(house, "FROM samples ORDER BY scene_id, frame") == expected
    assert sorted(chunks[0].parent.iterdir()) == chunks

    # One series is unpacked and kept, and the other unpacked and deleted.
    shutil.copytree(root / "data", chunks[0].parent / "data")
    chunks[2].unlink()
    house.ingest(chunks[0].parent)
    assert rows(house, "FROM samples ORDER BY scene_id, frame") == expected


def test_a_chunk_that_is_cut_short_is_named_or_skipped(house, chunked):
    cut = chunked[1][2]
    cut.write_bytes(cut.read_bytes()[:60])
    with pytest.raises(DrivehouseError, match=rf"{cut.name}: .*half-downloaded"):
        house.ingest(cut.parent)
    house.ingest(cut.parent, skip_bad=True)
    assert (value(house, "SELECT file FROM rejects"), value(house, "SELECT count(*) FROM frames")) == (cut.name, 14)
