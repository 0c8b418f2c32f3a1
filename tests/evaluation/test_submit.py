import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import line, run, run_json, value, write_json, write_jsonl

from drivehouse import DrivehouseError
from drivehouse.ingest.synthetic import evaluation

ROWS = [
    {"scene_id": "a", "frame": 1, "waypoints": line(10, y_m=1)},
    {"scene_id": "b", "frame": 0, "waypoints": line(4, y_m=2)},
]


def scored(house):
    return house.sql(
        "SELECT scene_id, frame, status, round(ade, 9) FROM scores WHERE status <> 'missing' ORDER BY ALL"
    ).rows()


def changed(change):
    return [row | change(row) for row in ROWS]


def parquet(folder, frame):
    frame.write_parquet(folder / "out.parquet")
    return folder / "out.parquet"


FORMS = {
    "jsonl": lambda folder: write_jsonl(folder / "out.jsonl", ROWS),
    "json array": lambda folder: write_json(folder / "out.json", ROWS),
    "parquet": lambda folder: parquet(folder, pl.DataFrame(ROWS, strict=False)),
    "fixed-size lists": lambda folder: pl.DataFrame(
        {"scene_id": ["a", "b"], "frame": [1, 0], "waypoints": np.array([r["waypoints"] for r in ROWS], "f4")}
    ),
    "pandas of matrices": lambda folder: pd.DataFrame(changed(lambda row: {"waypoints": np.array(row["waypoints"])})),
    "one mode": lambda folder: changed(lambda row: {"waypoints": [row["waypoints"]]}),
    "z is ignored": lambda folder: changed(lambda row: {"waypoints": [[*p, 50] for p in row["waypoints"]]}),
    "wp text": lambda folder: changed(
        lambda row: {"waypoints": "I will go on. " + "\n".join(f"<wp>[{x}, {y},0]</wp>" for x, y in row["waypoints"])}
    ),
    "numbers as text": lambda folder: changed(
        lambda row: {"frame": str(row["frame"]), "waypoints": [[str(x), str(y)] for x, y in row["waypoints"]]}
    ),
    "list as text": lambda folder: changed(lambda row: {"waypoints": json.dumps(row["waypoints"])}),
    "aliases": lambda folder: [
        {"clip_id": r["scene_id"], "timestamp_us": float(r["frame"]), "waypoints": r["waypoints"]} for r in ROWS
    ],
    "no frame where there is one": lambda folder: [ROWS[0], ROWS[1] | {"frame": None}],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_scores_the_same(de, tmp_path, form):
    report = de.submit(FORMS[form](tmp_path), model="m", dataset="de_eval", rate=4)
    assert scored(de) == [("a", 1, "ok", 1), ("b", 0, "ok", 2)]
    assert (report.rows[0]["matched"], report.rows[0]["missing"], report.notes) == (2, 2, [])


def test_map_times_and_y_right(de, tmp_path):
    row = {"clip": "b", "xy": [[0, 0], [12, -1], [24, -2]], "seconds": [0, 3, 6]}
    maps = ("--map", "scene_id=clip", "--map", "waypoints=xy", "--map", "t=seconds")
    run_json(
        de,
        "submit",
        write_jsonl(tmp_path / "o.jsonl", [row]),
        "--model",
        "m",
        "--dataset",
        "de_eval",
        "--y-right",
        *maps,
    )
    assert value(de, "SELECT path FROM predictions") == {"t": [3, 6], "x": [12, 24], "y": [1, 2], "heading": None}


def test_times_are_never_guessed(de, tmp_path):
    result = run(de, "submit", write_jsonl(tmp_path / "o.jsonl", ROWS), "--model", "m", "--dataset", "de_eval")
    assert result.exit_code == 1
    assert "--rate" in result.stderr
    assert "4 Hz" in result.stderr


@pytest.mark.parametrize(
    "output",
    [
        {"waypoints": None},
        {"waypoints": []},
        {"waypoints": "I cannot help with that"},
        {"waypoints": "Cut off within an emoji \ud83d"},
        {"waypoints": "<wp>[1,2,3]</wp><wp>[2,x,3]</wp>"},
        {"waypoints": "<wp>[1,2,3]</wp><wp>[2,"},
        {"waypoints": [[1, math.nan]] * 24},
        {"waypoints": [[1, None]] * 24},
        {"waypoints": [[1]] * 24},
        {"waypoints": [line(4), [[math.inf, 0]] * 24]},
        {"waypoints": [line(4), line(4)], "probabilities": [1]},
        {"waypoints": line(4, points=2), "t": [6, 3]},
    ],
)
def test_a_bad_output_is_kept_as_the_models_failure(de, tmp_path, output):
    file = write_jsonl(tmp_path / "o.jsonl", [ROWS[0], ROWS[1] | output])
    report = de.submit(file, model="m", dataset="de_eval", rate=4)
    assert scored(de) == [("a", 1, "ok", 1), ("b", 0, "invalid", None)]
    assert report.rows[0]["invalid"] == 1
    assert "line 2" in report.notes[0]


def test_null_and_nan_in_parquet_are_failures_too(de, tmp_path):
    frame = pl.DataFrame(
        {"scene_id": ["a", "a", "b"], "frame": [0, 1, 0], "waypoints": [None, line(10), [[math.nan, 0.0]] * 24]}
    )
    de.submit(parquet(tmp_path, frame), model="m", dataset="de_eval", rate=4)
    assert [row[2] for row in scored(de)] == ["invalid", "ok", "invalid"]


def test_unknown_keys_are_reported(de):
    report = de.submit([*ROWS, ROWS[0] | {"scene_id": "zz"}], model="m", dataset="de_eval", rate=4)
    assert (report.rows[0]["matched"], report.rows[0]["unknown"]) == (2, 1)
    assert "'zz'" in report.notes[0]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([*ROWS, ROWS[0]], {}, "line 3: a duplicate of line 1"),
        ([*ROWS, ROWS[1] | {"frame": None}], {}, "line 3: a duplicate of line 2"),
        ([ROWS[0] | {"scene_id": "zz"}], {}, "no row matches de_eval"),
        ([ROWS[0] | {"frame": None}], {}, "line 1: missing field frame"),
        ([ROWS[0] | {"frame": 1.5}], {}, "line 1: field frame"),
        ([{"scene_id": "b", "pred": line(4)}], {}, "missing field waypoints.*pred.*--map"),
        (ROWS, {"map": {"waypoints": "waypoint"}}, "Did you mean 'waypoints'"),
        (ROWS, {"variant": "edited"}, "has no variants"),
        (ROWS, {"model": "constant_velocity"}, "built-in baseline"),
        (ROWS, {"dataset": "de_evl"}, "Did you mean 'de_eval'"),
        (ROWS, {"rate": 0}, "--rate"),
    ],
)
def test_refusals_store_nothing(de, tmp_path, rows, options, message):
    with pytest.raises(DrivehouseError, match=message):
        de.submit(write_jsonl(tmp_path / "o.jsonl", rows), **{"model": "m", "dataset": "de_eval", "rate": 4} | options)
    assert len(de.history().rows) == 1


def test_submitting_again_replaces_only_the_same_model_dataset_task_and_variant(own_demo):
    counts = "SELECT model, dataset, task, variant, n FROM models"
    before = set(own_demo.sql(counts).rows())
    scene_id = value(own_demo, "SELECT min(scene_id) FROM hazards WHERE edit_status = 'ok'")
    row = {"scene_id": scene_id, "waypoints": line(5)}
    with pytest.raises(DrivehouseError, match="needs a variant, original or edited"):
        own_demo.submit([row], model="synthetic_planner", dataset="counterfactual", rate=4)
    own_demo.submit([row], model="synthetic_planner", dataset="counterfactual", rate=4, variant="Edited")
    after = set(own_demo.sql(counts).rows())
    assert after - before == {("synthetic_planner", "counterfactual", "trajectory", "edited", 1)}
    assert len(before - after) == 1


MISTAKES = {
    "world coordinates": lambda xy: xy @ [[0, 1], [-1, 0]] + (350, -120),
    "swapped": lambda xy: xy[:, ::-1],
    "mirrored": lambda xy: xy * (1, -1),
    "anchor point": lambda xy: np.vstack([(0, 0), xy]),
    "wrong rate": lambda xy: xy * 0.4,
    None: lambda xy: xy * 1.1 + 0.2,
}


def test_classic_mistakes_are_named_at_submit_and_on_the_leaderboard(house, tmp_path):
    evaluation.write(tmp_path / "de", records=60, images=0)
    house.ingest(tmp_path / "de")
    records = [json.loads(text) for text in (tmp_path / "de" / "dataset.jsonl").read_text().splitlines()]
    for mistake, spoil in MISTAKES.items():
        rows = [row | {"waypoints": spoil(np.array(row["ground_truth_waypoints"])[:, :2])} for row in records]
        notes = " ".join(
            house.submit(rows, model=f"m{len(str(mistake))}{str(mistake)[0]}", dataset="de_eval", rate=4).notes
        )
        assert [name for name in MISTAKES if name and name in notes] == ([mistake] if mistake else [])
    assert any("mirrored" in note for note in house.leaderboard("de_eval").notes)
