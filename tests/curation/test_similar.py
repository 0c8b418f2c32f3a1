"""similar, and the check for paths that repeat across a held-out boundary."""

import numpy as np
import pytest
from drives import RATE_HZ, drives
from support import line, run, run_json

from drivehouse.warehouse.store import parquet

TRUTH = drives()
PASTS = -TRUTH.guessed(2).xy[:, 3::-1] + TRUTH.guessed(2).xy[:, :1]  # From -0.75 s to 0.


def nearest(given, others):
    distances_m = np.linalg.norm(others - given, axis=-1).mean(axis=1)
    return [(TRUTH.ids[n], pytest.approx(distances_m[n])) for n in np.argsort(distances_m)]


def test_it_is_an_exact_scan_within_and_across_datasets(house, monkeypatch):
    monkeypatch.setattr(parquet, "ROW_GROUP_ROWS", 5)
    rows = [
        {"scene_id": each, "past": past, "future": xy}
        for each, past, xy in zip(TRUTH.ids, PASTS, TRUTH.xy, strict=True)
    ]
    others = [rows[0] | {"frame": 1}, rows[0] | {"scene_id": "short", "future": TRUTH.xy[0, :6]}]
    house.ingest([*rows, *others], name="a", rate=RATE_HZ, family="a")
    whole = np.hstack([PASTS, TRUTH.xy])
    found = run_json(house, "similar", "--dataset", "a", "--scene", "s000", "--frame", 0, "--limit", 7)
    assert [(row["scene_id"], row["distance"]) for row in found] == nearest(whole[0], whole)[1:8]

    # These have no past, another rate and a shorter future; and their s000 is another scene.
    house.ingest(TRUTH.columns("future", TRUTH.at_rate(8)[:, :16]), name="b", rate=8, family="b")
    report = house.similar("a", "s001", in_="b", limit=3)
    assert [(row["scene_id"], row["distance"]) for row in report.rows] == nearest(TRUTH.xy[1, :8], TRUTH.xy[:, :8])[:3]
    assert "from 0 s to 2 s" in report.notes[0]

    for scene, message in (("s000", "frames with a path: 0, 1."), ("s0", "Its ids look like 's000'")):
        assert message in run(house, "similar", "--dataset", "a", "--scene", scene).stderr


def test_a_moving_frame_copied_across_the_boundary_is_found(house):
    def rows(split, paths):
        return [{"scene_id": f"{split}-{n}", "split": split, "future": path} for n, path in enumerate(paths)]

    dull = [line(0, 12), line(8, 12)]
    house.ingest(rows("train", [*TRUTH.xy[:21], TRUTH.xy[0], *dull]), name="a", rate=RATE_HZ)
    house.ingest(rows("test", [*TRUTH.xy[20:].astype(np.float32), *dull]), name="b", rate=RATE_HZ)
    found = house.check().section("repeated_paths")
    assert [(row["scene_id"], row["held_out_scene_id"]) for row in found] == [("train-20", "test-0")]
