import math

import numpy as np
import polars as pl
import pytest
from drives import RATE_HZ, drives
from support import line, run, value, write_jsonl

from drivehouse import DrivehouseError

NAN = math.nan
WHOLE = {"scene_id": "whole", "future": line(4, 4, 1)}


def path_of(house, row, column="future", **options):
    house.ingest([WHOLE, WHOLE | {"frame": 1}, {"scene_id": "a"} | row], name="own", rate=1, **options)
    path = value(house, f"SELECT {column} FROM trajectories WHERE scene_id = 'a'")
    return path and dict(zip(path["t"], path["x"], strict=True))


@pytest.mark.parametrize(
    ("row", "kept"),
    [
        ({"future": [[4, 0], [8, 0], [0, 0], [0, 0]]}, {1: 4, 2: 8}),
        ({"future": [[4, 0], [8, 0], [NAN, NAN], [None, None]]}, {1: 4, 2: 8}),
        ({"future": [[4, 0], [8, 0], [0, 0], [0, 0]], "t": [1, 2, 0, 0]}, {1: 4, 2: 8}),
        ({"future": [[4, 0], [8, 0], [-1, -1], [-1, -1]], "Valid": [True, True, False, False]}, {1: 4, 2: 8}),
        ({"future": [[4, 0], [1e9, 0], [12, 0], [16, 0]], "valid": [1, 0, 1, 1]}, {1: 4, 3: 12, 4: 16}),
        ({"future": [[4, 0], [NAN, 0], [12, 0], [16, 0]]}, {1: 4, 3: 12, 4: 16}),
        ({"future": [[4, 0], [0, 0], [12, 0], [16, 0]]}, {1: 4, 3: 12, 4: 16}),
        ({"future": [[0, 0], [0.01, 0], [0, 0], [0, 0]]}, {1: 0, 2: 0.01, 3: 0, 4: 0}),
        ({"future": [[0, 0], [0, 0], [1, 0], [3, 0]]}, {1: 0, 2: 0, 3: 1, 4: 3}),
        ({"future": [[1, 0], [0, 0]], "valid": [1, 1]}, {1: 1, 2: 0}),
        ({"future": [[1, 0]], "valid": False}, {1: 1}),
        ({"future": [[4, 0], None, [12, 0], None]}, {1: 4, 3: 12}),
        ({"future": [[4, 0], [7, 7], [12, 0]], "future_mask": [[1, 1], [0, 0], [1, 1]]}, {1: 4, 3: 12}),
        ({"future": [[NAN, NAN]] * 4}, None),
        ({"future": [[0, 0]] * 4, "past": [[-9, 0], [0, 0]]}, None),
    ],
)
def test_padding_and_holes_are_no_places(house, row, kept):
    assert path_of(house, row) == kept


@pytest.mark.parametrize(
    ("row", "options", "kept"),
    [
        ({"past": [[0, 0], [NAN, NAN], [-4, 0], [0, 0]]}, {}, {-1: -4, 0: 0}),
        ({"past": [[-8, 0], [-4, 0], [0, 0]], "past_valid": [1, 0, 1]}, {}, {-2: -8, 0: 0}),
        ({"past": [[3, 0], [4, 0]]}, {"points": "steps"}, {-2: -7, -1: -4, 0: 0}),
        ({"past": [[-4, 0], [0, 0]]}, {"points": "steps"}, {-1: -4, 0: 0}),
        ({"future": [[-4, 0], [0, 0], [4, 0]], "t": [-1, 0, 1]}, {}, {-1: -4, 0: 0}),
    ],
)
def test_pasts(house, row, options, kept):
    assert path_of(house, {"future": line(4, 4, 1)} | row, "past", **options) == kept


@pytest.mark.parametrize(("step_m", "kept"), [(12, {1: 12, 2: 24}), (2, {1: 2, 2: 4, 3: 4})])
def test_steps_of_zero_are_padding_only_where_no_car_could_stop(house, step_m, kept):
    assert path_of(house, {"future": [[step_m, 0], [step_m, 0], [0, 0]]}, points="steps") == kept


def test_rows_of_points_may_lack_a_step_and_state_a_label_once(house):
    rows = [{"scene_id": "a", "step": n, "x": 4 * n, "y": 0, "town": "Ulm" if n == 1 else None} for n in (1, 2, 3, 5)]
    house.ingest(rows, name="own", rate=1)
    assert house.sql("SELECT town, future.t, future.x FROM samples").rows() == [("Ulm", [1, 2, 3, 5], [4, 8, 12, 20])]


def test_a_padded_frame_is_not_scored_and_a_hole_spares_the_rest(house):
    futures = {
        "whole": line(4, 4, 1),
        "padded": [[4, 0], [0, 0], [0, 0], [0, 0]],
        "hole": [[4, 0], [NAN, NAN], [12, 0], [16, 0]],
    }
    house.ingest(futures, name="own", rate=1)
    house.submit(dict.fromkeys(futures, ((4, 1), (8, 5), (12, 1), (16, 1))), model="m", dataset="own", rate=1)
    assert dict(house.sql("SELECT scene_id, ade FROM scores SEMI JOIN models USING (model)").rows()) == {
        "whole": 2,
        "padded": None,
        "hole": 1,
    }
    assert house.leaderboard("own").rows[0]["ade"] == 1.5


@pytest.mark.parametrize(
    ("write", "options", "is_heading"),
    [
        (lambda poses: poses, {}, True),
        (lambda poses: poses * (1, 1, 180 / np.pi), {}, True),
        (lambda poses: poses * (1, -1, -1), {"y_right": True}, True),
        (lambda poses: poses[..., [1, 0, 2]] * (-1, 1, 1) + (0, 0, np.pi / 2), {"x_right": True}, True),
        (lambda poses: poses[..., [0, 1, 0]] * (1, 1, 0.02), {}, False),
    ],
)
def test_a_third_number_is_kept_if_it_is_a_heading_and_named_if_not(house, capsys, write, options, is_heading):
    house.ingest(drives().columns("future", write(drives().poses)), name="own", rate=RATE_HZ, **options)
    found = house.sql("SELECT future.heading FROM trajectories ORDER BY scene_id")["heading"].to_list()
    assert (
        "kept as its heading" if is_heading else "third number of each point is not kept"
    ) in capsys.readouterr().err
    assert np.array(found) == pytest.approx(drives().poses[..., 2]) if is_heading else found == [None] * 40


def test_names_match_in_any_case(house):
    house.ingest(
        [
            {"Scene_ID": "a", "FUTURE": [[1, 0]], "Split": "Test"},
            {"scene_id": "b", "future": [[1, 0]], "split": "train"},
        ],
        name="own",
        rate=1,
    )
    assert house.sql("SELECT scene_id, split FROM scenes ORDER BY ALL").rows() == [("a", "test"), ("b", "train")]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
def test_text_stays_text(house, tmp_path, suffix):
    fields = {
        "version": ["1.1", "1.10"],
        "zip": ["007", "12"],
        "note": ['a "b"\\\n\tc', "東京"],
        "lanes": [2, 3],
        "wet": [True, False],
    }
    fields |= {"ns": [1_700_000_000_123_456_789, 1], "gap": [0.5, None]} | (
        {} if suffix == "csv" else {"model": ["2.50", "3.0"]}
    )
    frame = pl.DataFrame({"scene_id": ["1.1", "1.10"], "future": ["[[1, 0]]"] * 2} | fields)
    getattr(frame, "write_ndjson" if suffix == "jsonl" else f"write_{suffix}")(tmp_path / f"own.{suffix}")
    house.ingest(tmp_path / f"own.{suffix}", name="own", rate=1)
    assert house.sql("FROM samples ORDER BY scene_id").select("scene_id", *fields).equals(frame.drop("future"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([WHOLE | {"frame": n, f"field_{n // 3}": 1} for n in range(3100)], "over the limit of 1,000 different fields"),
        ([WHOLE | {"split": "train", "Split": "test"}], "split and Split differ only in letter case"),
        ([WHOLE | {"valid": [1, 1]}], "line 1: field future: its mask does not have one flag per point"),
        ([WHOLE | {"future": [[4, 0], ["eight", 0]]}], "line 1: field future"),
        ([WHOLE | {"future": [[4100, 900], [4104, 900]]}], "far from.*world coordinates"),
        ([WHOLE | {"future": [4, 0, 8, 0, 12, 0]}], "pairs or triples"),
        ([WHOLE | {"future": [[4, 0], [8, 0], [0, 0]], "mask": [0, 0, 1]}], "its mask marks the padding"),
        ([WHOLE | {"frame": n, "future": [[4, 0]] * 4} for n in range(20)], "--points steps"),
        ([WHOLE | {"frame": n, "future": [[-4, 0], [0, 0], [4, 0]]} for n in range(3)], "include its past"),
        ([{"scene_id": "a", "step": n, "x": n, "y": 0} for n in (-1, 0, 1)], "negative steps"),
        ([WHOLE | {"future": [[NAN, NAN]]}], "every future is padding"),
        (
            [{"scene_id": "a", "t": t, "x": t, "y": 0, "split": s} for t, s in ((1, "train"), (2, "test"))],
            "field split",
        ),
    ],
)
def test_refusals(house, tmp_path, rows, message):
    with pytest.raises(DrivehouseError, match=message):
        house.ingest(write_jsonl(tmp_path / "own.jsonl", rows), name="own", rate=1)


def test_other_data_under_a_name_in_use_needs_replace(house, tmp_path, capsys):
    files = [write_jsonl(tmp_path / f"{n}.jsonl", [WHOLE | {"frame": n}]) for n in range(3)]
    for name, first, second in (("memory", [WHOLE], [WHOLE | {"frame": 1}]), ("files", files[:2], files[1:])):
        house.ingest(first, name=name, rate=1)
        house.ingest(first, name=name, rate=1)
        assert "unchanged" in capsys.readouterr().err
        with pytest.raises(DrivehouseError, match="--replace"):
            house.ingest(second, name=name, rate=1)
    assert (
        "1.jsonl, line 1"
        in run(
            house,
            "ingest",
            files[1],
            write_jsonl(tmp_path / "9.jsonl", [WHOLE | {"frame": 1}]),
            "--name",
            "n",
            "--rate",
            1,
        ).stderr
    )


def test_truth_with_y_forward_needs_its_option(house):
    truth = [{"scene_id": str(n), "future": [[0.1 * step, 5 * step] for step in (1, 2)]} for n in range(20)]
    with pytest.raises(DrivehouseError, match="If y points forward, give --x-right or --x-left"):
        house.ingest(truth, name="mine", rate=2)
    house.ingest(truth, name="mine", rate=2, x_right=True)
    assert house.sql("SELECT DISTINCT future.x[-1], future.y[-1] FROM samples").rows() == [(10, -0.2)]
