"""Stored scores, scores computed on the spot and the SQL macros are three ways to the same figures."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from builders import counterfactual_source
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import PROJECT, board, line, rows, write_jsonl

import drivehouse
from drivehouse.queries.evaluation import frame_scores, groups
from drivehouse.queries.evaluation.leaderboard import leaderboard
from drivehouse.queries.evaluation.scoring import Rules
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.tasks import scorings_for
from drivehouse.queries.metrics import registry
from drivehouse.queries.sqltext import fetch_rows
from drivehouse.warehouse import scores
from drivehouse.warehouse.engine import score_parts
from drivehouse.warehouse.engine.session import Session

FRAMES = 24


def on_arc(frame, times_s, bend):
    """Each frame has a speed and a curve of its own, and the first stands still."""
    times_s = np.asarray(times_s, float)
    return np.column_stack([frame * times_s, frame * (frame % 5 - 2) * bend * times_s**2 / 40])


def truth(seed):
    """Some futures have a hole or end early, and some frames have a short past or none."""
    for frame in range(FRAMES):
        times_s = [[1, 2, 3], [1, 2, 3], [1, 2, 3], [1, 3], [1, 2], [1, 2, 3]][frame % 6]
        past_s = [[-2, -1, 0], [-1, 0], None, [-2, -1, 0]][frame % 4]
        yield {
            "scene_id": f"s{frame // 2}",
            "frame": frame,
            "split": "val" if frame < 12 else "test",
            "future": on_arc(frame, times_s, 1 + seed / 10).tolist(),
            "t": times_s,
            "past": past_s and on_arc(frame, past_s, 1).tolist(),
        }


def output(seed, frames=range(FRAMES)):
    """Any number of modes at any times, with and without probabilities, and every kind of failure."""
    rng = np.random.default_rng(seed)
    for frame in frames:
        times_s = [[1, 2, 3], [0.4, 1.0005, 2.5, 3.2], [3], [0.5, 2], [1, 2, 3]][(frame + seed) % 5]
        modes = on_arc(frame, times_s, 1) + rng.normal(0, 0.7, (rng.integers(1, 4), len(times_s), 2))
        row = {"scene_id": f"s{frame // 2}", "frame": frame, "waypoints": modes.tolist(), "t": times_s}
        row |= {"probabilities": rng.integers(1, 4, len(modes)).tolist()} if seed % 2 else {}
        if (fate := rng.random()) < 0.9:
            yield row | ({"waypoints": None} if fate < 0.1 else {})


def ingest(house, seed):
    file = write_jsonl(house.store.root.parent / "mine.jsonl", truth(seed))
    house.ingest(file, name="mine", rate=1, replace=True)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    house = drivehouse.open(tmp_path_factory.mktemp("mixed") / "lake", quiet=True)
    ingest(house, 0)
    for seed in (0, 1):
        house.submit(list(output(seed)), model=f"m{seed}", dataset="mine")
    return house


@pytest.fixture
def own(mixed, tmp_path):
    return drivehouse.open(shutil.copytree(mixed.store.root, tmp_path / "lake"), quiet=True)


def on_the_spot(house):
    snapshot = house.store.snapshot()
    bare = {
        name: tuple(replace(e, scores=None) for e in getattr(snapshot, name)) for name in ("datasets", "submissions")
    }
    with Session(house.store, replace(snapshot, **bare)) as session:
        return leaderboard(session, ["mine"], Selection()).rows


def from_storage(house):
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(score_parts, "scored_parts")
        return house.leaderboard("mine").rows


def approximately(expected_rows):
    return [pytest.approx(row, abs=1e-9) for row in expected_rows]


def assert_the_macros_agree(house, dataset, rules):
    with house.session() as session:
        (scoring,) = scorings_for(session, [dataset], Selection(), rules)
        columns = (
            "model, board, horizon_s, scene_id, frame, status, CASE WHEN status = 'ok' THEN k END AS k, "
            "CASE WHEN status <> 'no_truth' THEN COLUMNS('de$|rate$') END"
        )
        found, expected = (
            fetch_rows(session, f"SELECT {columns} FROM ({sql}) ORDER BY ALL")
            for sql in (scoring.scored_sql(None), scoring.plain_sql())
        )
    assert found == approximately(expected)
    return {row["status"] for row in found}


@pytest.mark.parametrize("rules", [Rules(), Rules(horizons_s=(1.0, 2.0, 2.5), k=2), Rules(k=1)])
def test_the_macros_agree_with_the_registry_on_every_kind_of_frame(mixed, rules):
    assert assert_the_macros_agree(mixed, "mine", rules) == set(frame_scores.STATUSES)


@pytest.mark.parametrize("dataset", ["counterfactual", "dreamer"])
def test_the_macros_agree_on_variants(demo, dataset):
    assert "ok" in assert_the_macros_agree(demo, dataset, Rules())


def test_the_public_view_gives_the_leaderboards_answered_frames(mixed):
    answered = "SELECT split, model, avg(ade) FROM scores JOIN scenes USING (dataset, scene_id) GROUP BY ALL"
    found = {(row["split"], row["model"]): row["ade_answered"] for row in from_storage(mixed)}
    expected = {(split, model): ade for split, model, ade in mixed.sql(answered).rows()}
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-9)


def write(house, action, seed, folder):
    model = f"m{seed % 2}"
    is_held = any(each.model == model for each in house.store.snapshot().submissions)
    if action == "submit" or (action in ("append", "drop") and not is_held):
        house.submit(list(output(seed, range(18))), model=model, dataset="mine", replace=True)
    elif action == "append":
        held = set(house.sql("SELECT frame FROM predictions WHERE model = ?", [model])["frame"])
        more = list(output(seed, sorted(set(range(FRAMES)) - held)))
        if any(row["waypoints"] for row in more):
            house.submit(more, model=model, dataset="mine", append=True)
    elif action == "ingest":
        ingest(house, seed)
    elif action == "correct":
        house.ingest(counterfactual_source(folder / "cf"))
        house.correct({"s1": ("debris", "other")[seed % 2]})
    elif action == "restore":
        house.restore(max(2, house.store.snapshot().number - 1 - seed % 3))
    else:
        house.drop(model)


ACTIONS = ("submit", "append", "ingest", "correct", "restore", "drop")


@settings(max_examples=1, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 5)), min_size=2, max_size=4))
@example([("submit", 3), ("ingest", 1), ("append", 3), ("correct", 0), ("drop", 0), ("restore", 2)])
def test_stored_scores_equal_those_computed_on_the_spot_after_any_writes(mixed, steps):
    with tempfile.TemporaryDirectory() as folder:
        house = drivehouse.open(shutil.copytree(mixed.store.root, Path(folder) / "lake"), quiet=True)
        for action, seed in steps:
            write(house, action, seed, Path(folder))
            if house.store.snapshot().submissions:
                assert from_storage(house) == approximately(on_the_spot(house)), action


@pytest.mark.parametrize("change", ["truth", "metric", "file"])
def test_stale_or_lost_scores_are_never_read_and_the_next_write_renews_them(own, monkeypatch, change):
    before = own.store.snapshot()
    if change == "truth":
        with monkeypatch.context() as patch:
            patch.setattr(scores, "_renewed", lambda transaction, contents, *rest: contents)
            ingest(own, 3)
        path = own.store.snapshot_path(own.store.snapshot().number)
        stored, earlier = (json.loads(text) for text in (path.read_text(), before.to_json()))
        stored["submissions"][0]["scores"] = earlier["submissions"][0]["scores"]
        path.write_text(json.dumps(stored))
    elif change == "metric":
        doubled = replace(registry()["fde"], per_frame=lambda given: 2 * given.final_errors_m[:, 0], version=2)
        monkeypatch.setitem(registry(), "fde", doubled)
    else:
        (own.store.root / before.submissions[0].scores.files[0].path).unlink()
    assert own.leaderboard("mine").rows == approximately(on_the_spot(own))
    own.submit(list(output(2)), model="another", dataset="mine")
    assert from_storage(own) == approximately(on_the_spot(own))


def test_small_parts_change_no_figure(mixed, monkeypatch):
    options = {"horizon": [2, 3], "by": "frame % 2", "where": "frame <> 7", "k": 2}
    at_once = mixed.leaderboard("mine", **options).rows
    monkeypatch.setattr(score_parts, "_VALUES_PER_PART", 200)
    monkeypatch.setattr(frame_scores, "_POINTS_PER_BLOCK", 10)
    monkeypatch.setattr(groups, "_ITEMS_AT_ONCE", 1)
    assert mixed.leaderboard("mine", **options).rows == approximately(at_once)


def test_only_the_selected_frames_are_scored(mixed, monkeypatch):
    sizes, write_part = [], score_parts.write_part
    monkeypatch.setattr(score_parts, "write_part", lambda to, part: sizes.append(len(part)) or write_part(to, part))
    mixed.leaderboard("mine", horizon=2, where="scene_id = 's3'")
    assert sizes == [2] * 4


def test_a_part_in_memory_is_scored_as_the_stored_files_are(mixed):
    snapshot = mixed.store.snapshot()
    dataset, submission = snapshot.dataset("mine"), snapshot.submissions[1]

    def read(files, table):
        return pq.read_table([mixed.store.root / file.path for file in files if file.table == table])

    truths, predictions = read(dataset.files, "trajectories"), read(submission.files, "predictions")
    places = np.array([truths["frame"].to_pylist().index(frame) for frame in predictions["frame"].to_pylist()])
    part = scores.TruthPart(dataset, truths.select(scores.truth_columns(dataset)))
    scored = scores.score_part(dataset, part, None, predictions, places).to_pylist()
    expected = rows(mixed, "SELECT frame, min_ade FROM scores WHERE model = ? AND status = 'ok'", [submission.model])
    found = {row["frame"]: row["min_ade"] for row in scored if row["status"] == "ok"}
    assert found == pytest.approx({row["frame"]: row["min_ade"] for row in expected})


def test_a_warehouse_of_format_1_is_scored_without_a_write_and_stores_scores_at_its_first(tmp_path):
    house = drivehouse.open(shutil.copytree(PROJECT / "tests" / "fixtures" / "format-1", tmp_path / "lake"))
    files = set(house.store.root.rglob("*"))
    assert board(house.leaderboard("de_eval"), "ade")["planner"] == 7.75
    assert set(house.store.root.rglob("*")) == files
    house.submit([{"scene_id": "b", "waypoints": line(10)}], model="new", dataset="de_eval", rate=4)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(score_parts, "scored_parts")
        assert board(house.leaderboard("de_eval"), "ade")["planner"] == 7.75
