"""A synthetic warehouse in format 1, from the sources in builders.py. Never rewrite it: every release must open it."""

import math
import shutil

import pytest
from support import PROJECT, board, line, value

import drivehouse

ROWS = {
    "scenes": 8,
    "frames": 13,
    "trajectories": 7,
    "candidates": 2,
    "intents": 8,
    "hazards": 1,
    "boxes": 2,
    "poses": 40,
    "questions": 1,
    "bypasses": 2,
    "predictions": 2,
    "answers": 2,
    "hazard_corrections": 1,
    "rejects": 1,
}


@pytest.fixture
def stored(tmp_path):
    return drivehouse.open(shutil.copytree(PROJECT / "tests" / "fixtures" / "format-1", tmp_path / "lake"))


def test_it_opens_whole(stored):
    assert {table: stored.sql(f"FROM {table}").height for table in ROWS} == ROWS
    assert stored.check().passed


def test_it_gives_the_same_answers(stored):
    # The planner's likelier mode is 3 m off on one frame. It skipped the other, where constant velocity errs by 12.5.
    assert board(stored.leaderboard("de_eval"), "coverage", "ade", "min_ade")["planner"] == (0.5, 7.75, 6.75)
    assert board(stored.leaderboard("counterfactual"), "pair_accuracy", "category_accuracy", "box_iou")["vlm"] == (
        1,
        1,
        1,
    )
    assert stored.sql("SELECT frame, class FROM lane_change_classes() ORDER BY frame").rows() == [(1, 1), (2, 2)]
    assert stored.sql("SELECT DISTINCT tgt_gap, path.y[-1] FROM candidates").rows() == [(math.inf, 3.5)]
    assert value(stored, "SELECT list(agreement ORDER BY frame) FROM intent_votes WHERE task = 'crossing'") == [0.5, 1]
    assert value(stored, "SELECT list(frame) FROM samples WHERE walker_hazard") == [3]


def test_it_takes_writes_and_its_history_restores(stored):
    stored.submit([{"scene_id": "b", "waypoints": line(10)}], model="new", dataset="de_eval", rate=4)
    assert value(stored, "SELECT count(*) FROM predictions") == 3
    stored.restore(1)
    assert stored.sql("SELECT category FROM hazard_distribution").rows() == [("animal",)]
