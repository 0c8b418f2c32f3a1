"""What is ranked together, and who gets a rank and a verdict."""

import json
import shutil

import pytest
from support import board, line, run_json, write_jsonl

import drivehouse

SCENES = {"train": range(30), "val": range(30, 36), "test": range(36, 40)}


def answers(**offsets_m):
    """The truth moved sideways in each named split, a little more in each scene."""
    return [
        {"scene_id": scene, "waypoints": line(10, 3, 1, y_m * (1 + scene % 2 / 10))}
        for split, y_m in offsets_m.items()
        for scene in SCENES[split]
    ]


@pytest.fixture(scope="module")
def entered(tmp_path_factory):
    """Constant velocity errs by 2, 4 and 6 m."""
    folder = tmp_path_factory.mktemp("splits")
    truth = [
        {"scene_id": scene, "split": split, "past": [[-8, 0], [0, 0]], "future": line(10, 3, 1)}
        for split, scenes in SCENES.items()
        for scene in scenes
    ]
    house = drivehouse.open(folder / "lake", quiet=True)
    house.ingest(write_jsonl(folder / "mine.jsonl", truth), name="mine", rate=1)
    house.submit(answers(train=0, val=2), model="memoriser", dataset="mine", rate=1)
    house.submit(answers(train=1, val=1), model="honest", dataset="mine", rate=1)
    return house


@pytest.fixture
def own(entered, tmp_path):
    return drivehouse.open(shutil.copytree(entered.store.root, tmp_path / "lake"), quiet=True)


def test_each_answered_split_has_its_own_ranking(entered):
    report = entered.leaderboard("mine")
    winners = {row["split"]: (row["model"], row["frames"], row["ade"]) for row in report.rows if row["rank"] == 1}
    assert winners == {"val": ("honest", 6, 1.05), "train": ("memoriser", 30, 0)}
    assert any("split test, which is left out" in note for note in report.notes)
    in_val = [row for row in report.rows if row["split"] == "val"]
    assert run_json(entered, "leaderboard", "--dataset", "mine", "--split", "val") == in_val
    assert entered.leaderboard("mine", where="split = 'val'").rows == in_val
    assert entered.leaderboard("mine", by="split").rows == report.rows


def test_a_split_that_is_named_is_listed_although_nobody_answered(entered):
    found = entered.leaderboard("mine", split=["val", "test"]).pl().filter(model="honest")
    assert sorted(found.select("split", "rank", "coverage", "ade").rows()) == [
        ("test", None, 0, 4),
        ("val", 1, 1, 1.05),
    ]


def test_each_split_has_its_own_verdict(entered):
    report = entered.compare("memoriser", "honest", "mine")
    verdicts = {row["split"]: row["verdict"] for row in report.rows}
    assert verdicts == {"train": "memoriser is better", "val": "honest is better"}
    assert {row["split"] for row in report.sections["regressions"]} == {"val"}


def test_a_model_that_cannot_be_ranked_gets_no_verdict(own):
    own.submit(answers(val=9), model="poor", dataset="mine", rate=1)
    own.submit(answers(val=1)[:1], model="quitter", dataset="mine", rate=1)
    for pair in (("quitter", "poor"), ("poor", "quitter")):
        (row,) = own.compare(*pair, "mine").rows
        assert row["low"] * row["high"] > 0  # Constant velocity, which stands in, is clearly better.
        assert row["verdict"] == "no verdict: quitter answered under 90% of the frames"


def test_rows_say_that_the_truth_changed_and_a_misread_model_has_no_rank(own):
    assert "truth_changed" not in own.leaderboard("mine").rows[0]
    path = own.store.snapshot_path(own.store.snapshot().number)
    stored = json.loads(path.read_text())
    stored["submissions"][0] |= {"earlier_truth": "0" * 16, "misread": "y looks mirrored."}
    path.write_text(json.dumps(stored))
    report = own.leaderboard("mine", split="train")
    found = board(report, "rank", "truth_changed")
    assert (found["memoriser"], found["honest"]) == ((None, True), (1, False))
    assert all(any(words in note for note in report.notes) for words in ("before the truth changed", "looks mirrored"))
    (row,) = own.compare("honest", "memoriser", "mine", split="train").rows
    assert (row["truth_changed_a"], row["truth_changed_b"]) == (False, True)
    assert row["verdict"] == "no verdict: memoriser looks misread"


def test_a_gap_is_between_splits_of_one_name(own, tmp_path):
    truth = [{"scene_id": n, "split": "val", "past": [[-9, 0], [0, 0]], "future": line(10, 3, 1)} for n in "abc"]
    own.ingest(write_jsonl(tmp_path / "other.jsonl", truth), name="other", rate=1)
    found = own.leaderboard(["mine", "other"]).pl().filter(model="constant_velocity", dataset="mine")
    assert found.select("split", "gap").rows() == [("val", 4 - 2), ("train", None)]
