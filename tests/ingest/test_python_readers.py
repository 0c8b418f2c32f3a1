"""Readers that users write, on synthetic files."""

import re
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import PROJECT, de_record, de_source, rows, run, value, write_json

import drivehouse
from drivehouse import DrivehouseError

MANUAL = (PROJECT / "docs" / "readers.md").read_text(encoding="utf-8")
KEY = {"scene_id": "a", "frame": 0}
BOX = KEY | {"agent": "p", "object_type": "pedestrian", "x1": 1, "y1": 1, "x2": 2, "y2": 2}
TRACK = {"scene_id": "a", "agent": "p", "object_type": "Car", "t": [0, 1], "x": 4, "y": 0, "heading": 0}


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def clips(tmp_path):
    (tmp_path / "dashcam" / "clips").mkdir(parents=True)
    for name in "abc":
        (tmp_path / "dashcam" / "clips" / f"{name}.json").write_text(example("json"))
    return tmp_path / "dashcam"


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "dashcam.py").write_text(example("python"))
    return tmp_path / "package" / "dashcam.py"


def ingest_yielded(house, tmp_path, *pairs, **options):
    reader = drivehouse.reader("*.mine", name="mine", rate=2)(lambda file: pairs)
    return house.ingest(write_json(tmp_path / "source" / "one.mine", {}), reader=reader, **options)


@pytest.mark.parametrize(
    ("future", "cause"), [([[5, 0]] * 6, "as if they were steps"), ([[0, 5 * n] for n in range(1, 7)], "sideways")]
)
def test_misread_paths_are_found_with_one_frame_to_a_file(house, tmp_path, future, cause):
    for number in range(60):
        write_json(tmp_path / "source" / f"{number}.mine", {})

    @drivehouse.reader("*.mine", rate=2)
    def mine(file):
        yield "trajectories", [{"scene_id": file.stem, "frame": 0, "future": future}]

    with pytest.raises(DrivehouseError, match=cause):
        house.ingest(tmp_path / "source", reader=mine)


def test_the_manuals_reader_from_a_file(house, clips, plugin):
    assert run(house, "ingest", clips, "--plugin", plugin).exit_code == 0
    (sample,) = rows(house, "FROM samples WHERE scene_id = 'a'")
    assert (sample["split"], sample["weather"], sample["speed"], sample["image"]) == (
        "val",
        "rain",
        10,
        "images/a/0.jpg",
    )
    assert sample["future"] == {"t": [0.5, 1], "x": [5, 9], "y": [0, 0], "heading": None}
    assert house.sql("SELECT DISTINCT label, x2 FROM intent_votes JOIN boxes USING (agent)").rows() == [("cross", 650)]
    assert house.leaderboard("dashcam", task="trajectory").rows[0]["fde"] == 1
    assert list(house.store.snapshot().dataset("dashcam").facts.tasks) == ["trajectory", "crossing"]


def test_the_manuals_reader_as_an_installed_package(house, clips, plugin, tmp_path, monkeypatch, capsys):
    (plugin.parent / "pyproject.toml").write_text(example("toml"))
    site = tmp_path / "site"
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, plugin.parent], check=True)
    (site / "broken-1.dist-info").mkdir()
    (site / "broken-1.dist-info" / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (site / "broken-1.dist-info" / "entry_points.txt").write_text("[drivehouse.plugins]\nbroken = not_there\n")
    monkeypatch.syspath_prepend(site)

    house.ingest(de_source(tmp_path / "de", [de_record()]))
    house.ingest(tmp_path / "de" / "dataset.jsonl")
    assert "dashcam" not in sys.modules
    house.ingest(clips, reader="dashcam")
    assert "broken" not in capsys.readouterr().err
    house.ingest(clips, name="again")
    assert "The plug-in broken (not_there) failed" in capsys.readouterr().err
    assert value(house, "SELECT count(*) FROM boxes") == 6
    del sys.modules["dashcam"]


@pytest.mark.parametrize(
    ("given", "scenes"), [([".."], "abc"), (["clips"], "abc"), (["clips/b.json"], "b"), (["clips/[ac].json"], "ac")]
)
def test_any_place_of_the_dataset_will_do(house, clips, plugin, given, scenes):
    (clips / "clips" / "._a.json").write_text("litter")
    house.ingest([clips / path for path in given], plugin=plugin)
    assert value(house, "SELECT string_agg(scene_id, '' ORDER BY scene_id) FROM scenes") == scenes
    assert house.store.located(house.store.snapshot().dataset("dashcam").media_root) == clips


def test_a_failure_names_the_file_and_the_line_and_can_be_skipped(house, clips, plugin):
    write_json(clips / "clips" / "b.json", {"split": "val"})
    with pytest.raises(
        DrivehouseError, match=r"b\.json: the reader dashcam failed at .*dashcam\.py, line 12: KeyError"
    ):
        house.ingest(clips, plugin=plugin)
    house.ingest(clips, plugin=plugin, skip_bad=True)
    assert house.sql("SELECT scene_id FROM scenes ORDER BY ALL").rows() == [("a",), ("c",)]
    assert value(house, "SELECT file FROM rejects") == "clips/b.json"


def test_a_reader_that_matches_nothing_is_named(house, tmp_path, plugin):
    with pytest.raises(DrivehouseError, match=r"The reader dashcam takes clips/\*\.json"):
        house.ingest(write_json(tmp_path / "x.json", {}), plugin=plugin)


def test_without_a_version_a_changed_reader_is_run_again(house, clips, plugin, capsys):
    house.ingest(clips, plugin=plugin)
    house.ingest(clips, plugin=plugin)
    assert "unchanged, skipped" in capsys.readouterr().err
    plugin.write_text(example("python").replace('clip["weather"]', '"fog"'))
    house.ingest(clips, plugin=plugin)
    assert value(house, "SELECT DISTINCT weather FROM samples") == "fog"


def test_with_a_version_only_changed_files_and_options_are_read_again(house, clips):
    calls = []

    @drivehouse.reader("clips/a.json", version=1, also_reads="split.txt")
    def mine(file, root, future=3):
        calls.append(future)
        yield "scenes", {"scene_id": "a", "split": (root / "split.txt").read_text()}
        yield "frames", KEY

    (clips / "split.txt").write_text("Validation")
    for options in ({}, {}, {"future": 5}):
        house.ingest(clips, reader=mine, **options)
    assert value(house, "SELECT split FROM scenes") == "val"
    (clips / "split.txt").write_text("test")
    house.ingest(clips, reader=mine, future=5)
    assert (calls, value(house, "SELECT split FROM scenes")) == ([3, 5, 5], "test")
    with pytest.raises(DrivehouseError, match="--splits"):
        house.ingest(clips, reader=mine, splits="other")


def test_worker_processes_load_the_plugin_themselves(house, clips, tmp_path, monkeypatch):
    monkeypatch.setattr("drivehouse.ingest.running.runner._MIN_BYTES_FOR_PROCESSES", 0)
    (clips / "clips" / "d.json").touch()
    (plugin := tmp_path / "cached.py").write_text(
        "import functools, os, time, drivehouse\n"
        "@functools.cache\n"
        "def process(): return time.sleep(0.3) or os.getpid()\n"
        "@drivehouse.reader('clips/*.json')\n"
        "def mine(file):\n"
        "    n = 1 if file.stem < 'd' else 0.5\n"
        "    yield 'frames', {'scene_id': file.stem, 'frame': 0, 'pid': process(), 'n': n}\n"
    )
    house.ingest(clips, plugin=plugin, workers=2)
    assert house.sql("SELECT sum(n), count(DISTINCT pid) FROM samples").row(0) == (3.5, 2)


@pytest.mark.parametrize("container", [dict, pl.DataFrame, pd.DataFrame, lambda given: pl.DataFrame(given).to_dicts()])
def test_rows_come_in_any_container(house, tmp_path, container):
    futures = np.array([[[1, 0], [np.nan, np.nan], [3, 1]], [[2, 0], [4, 0], [6, 0]]])
    key = {"scene_id": [7, 7], "frame": [0, 1]}
    paths = key | {"future": list(futures) if container is pd.DataFrame else futures}
    frames = key | {"token": ["007", "12"], "n": [1, 2], "wet": [True, False]}
    ingest_yielded(house, tmp_path, ("trajectories", container(paths)), ("frames", container(frames)))
    found = house.sql("SELECT scene_id, token, n, wet, future.t, future.x FROM samples ORDER BY frame").rows()
    assert found == [("7", "007", 1, True, [0.5, 1.5], [1, 3]), ("7", "12", 2, False, [0.5, 1, 1.5], [2, 4, 6])]


def test_tracks_give_neighbours_and_collisions(house, tmp_path):
    ingest_yielded(
        house,
        tmp_path,
        ("frames", KEY | {"time_s": 0}),
        ("trajectories", [KEY | {"past": [[-4, 0], [0, 0]], "future": {"t": [0.5], "x": [0.1], "y": [0]}}]),
        ("origins", KEY | {"x": -2, "y": 0, "qz": 0, "qw": 1, "length": 4, "width": 2, "tracks_id": "all"}),
        ("tracks", TRACK | {"scene_id": "all"}),
    )
    assert house.sql("SELECT object_class, length, x, future.x FROM neighbours").rows() == [("vehicle", 4.5, 6, [6])]
    assert house.leaderboard("mine").rows[0]["collision_rate"] == 1
    assert value(house, "SELECT count(*) FROM scenes") == 1


def test_notes_rejects_and_facts(house, tmp_path, capsys):
    pairs = ("boxes", BOX), ("notes", "clips at night"), ("rejects", {"line": 7, "reason": "no box"})
    with pytest.raises(DrivehouseError, match=r"one\.mine, line 7: no box\nMend it") as refusal:
        ingest_yielded(house, tmp_path, *pairs)
    assert str(refusal.value).count("Mend it") == 1
    ingest_yielded(house, tmp_path, *pairs, ("facts", {"family": "ours"}), skip_bad=True)
    assert "clips at night: 1" in capsys.readouterr().err
    assert house.store.snapshot().dataset("mine").facts.family == "ours"
    assert house.sql("SELECT line, (SELECT count(*) FROM frames) FROM rejects").rows() == [(7, 1)]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([{"a": 1}], "yielded a dict"),
        ([("frame", KEY)], "Did you mean 'frames'"),
        ([("frames", 3)], "expected a data frame"),
        ([("frames", {"frame": [1]})], "missing column scene_id"),
        ([("frames", {"scene_id": ["a"]})], "it has no frame"),
        ([("frames", {"scene_id": ["a"], "frame": [1, 2]})], "differ in length"),
        ([("frames", KEY | {"frame": 0.5})], "column frame: expected int64"),
        ([("frames", [KEY, KEY])], r"row 2 \(scene_id a, frame 0\): an earlier row has the same"),
        ([("frames", KEY | {"image": "../x.png"})], "leads outside"),
        ([("frames", KEY | {"speed": np.inf})], "speed is not a finite"),
        ([("frames", KEY | {"frame": 1}), ("boxes", BOX)], "boxes: row 1 .* no row in frames"),
        ([("scenes", {"scene_id": "a", "spilt": "val"})], "no column is named spilt"),
        ([("boxes", BOX | {"x2": 0})], "x1 <= x2"),
        ([("intents", KEY | {"task": "crossing", "label": "maybe"})], "'maybe' is not one of cross, not_cross"),
        ([("intents", KEY | {"task": "mood", "label": "cross"})], "'mood' is not one of crossing"),
        ([("trajectories", [KEY | {"future": [[900, 40], [901, 40]]}])], "subject's own frame"),
        ([("trajectories", [KEY | {"future": [[50, 20], [54, 20]]}])], "starts far from"),
        ([("trajectories", [KEY | {"future": [[0, 0], [4, 0], [8, 0]]}])], "belongs to past"),
        ([("trajectories", [KEY | {"future": [[4, 0], [8, 0], [0, 0]]}])], "as padding does"),
        ([("trajectories", [KEY | {"future": [1, 2]}])], "expected points"),
        ([("trajectories", [KEY | {"future": [[1, np.nan]]}])], "not a finite number"),
        ([("trajectories", [KEY | {"future": {"t": [0, 1], "x": [0, 1], "y": [0, 0]}}])], "must rise from 0"),
        ([("trajectories", [KEY | {"future": {"t": [1, 2], "x": [1], "y": [0, 0]}}])], "must be as long as"),
        ([("trajectories", [KEY | {"future": {"t": [500, 1000], "x": [5, 9], "y": [0, 0]}}])], "over 60 s after"),
        ([("trajectories", [KEY | {"future": [[5, 0, 0.3], [10, 0, 0.6]]}])], "as if they were heights"),
        ([("trajectories", [KEY | {"frame": n, "future": [[5, 0]] * 6} for n in range(20)])], "as if they were steps"),
        ([("frames", KEY | {"speed": 36}), ("trajectories", [KEY | {"future": [[5, 0], [10, 0]]}])], "km/h"),
        ([("frames", KEY | {"split": "test"})], 'Yield it in "scenes"'),
        ([("trajectories", [KEY | {"past": [[0, 0], [-1, 0]]}])], "must end at the present"),
        ([("trajectories", [KEY | {"future": [[1, 0]]}]), ("tracks", TRACK)], "no row in origins"),
        ([("frames", KEY), ("facts", {"horizon_s": "long"})], "wrong type"),
    ],
)
def test_faulty_rows_are_refused(house, tmp_path, pairs, message):
    with pytest.raises(DrivehouseError, match=message):
        ingest_yielded(house, tmp_path, *pairs)


@pytest.mark.parametrize(
    ("arguments", "facts", "message"),
    [([len], {}, "takes the pattern"), (["../*.x"], {}, "within the dataset"), (["*.x"], {"license": ""}, "licence")],
)
def test_a_faulty_declaration_is_refused(arguments, facts, message):
    with pytest.raises(DrivehouseError, match=message):
        drivehouse.reader(*arguments, **facts)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ({"x2": 0}, "boxes: row 1 (scene_id 5, frame 0, agent p): a box is its left, top"),
        ({"scene_id": "4", "agent": "q"}, "boxes: row 1 (scene_id 4, frame 0, agent q): it has no row in frames"),
    ],
)
def test_among_many_small_files_a_fault_costs_only_its_own(house, tmp_path, box, cause):
    @drivehouse.reader("*.mine")
    def mine(file):
        key = KEY | {"scene_id": file.stem}
        yield "scenes", {"scene_id": file.stem}
        yield "frames", key | {"twice": 2 * int(file.stem)}
        yield "boxes", BOX | key | (box if file.stem == "5" else {})

    for number in range(12):
        write_json(tmp_path / "source" / f"{number}.mine", {})
    house.ingest(tmp_path / "source", reader=mine, skip_bad=True)
    ((file, reason),) = house.sql("SELECT file, reason FROM rejects").rows()
    assert file == "5.mine" and cause in reason
    assert house.sql("SELECT count(*), sum(twice) FROM samples JOIN boxes USING (scene_id)").row(0) == (11, 122)


def test_one_file_that_looks_misread_among_others_is_only_noted(house, tmp_path, capsys):
    @drivehouse.reader("*.mine", rate=1)
    def mine(file):
        key = KEY | {"scene_id": file.stem}
        yield "frames", key | {"speed": 5.5}
        yield "trajectories", [key | {"future": [[2.5, 0]] * 3 if file.stem == "braking" else [[5.5, 0], [11, 0]]}]

    for name in ("braking", "a", "b"):
        write_json(tmp_path / "source" / f"{name}.mine", {})
    house.ingest(tmp_path / "source", reader=mine)
    assert house.sql("SELECT count(*) FROM trajectories").item() == 3
    assert "km/h or mph: 1 (braking.mine)" in " ".join(capsys.readouterr().err.split())


def test_a_reader_may_fill_one_array_again_and_again(house, tmp_path):
    reused = np.zeros(1)

    @drivehouse.reader("*.mine")
    def mine(file):
        yield "scenes", {"scene_id": file.stem}
        for frame in range(2):
            reused[:] = 10 * int(file.stem) + frame
            yield "frames", {"scene_id": file.stem, "frame": frame, "speed": reused, "own": reused}

    for number in range(6):
        write_json(tmp_path / "source" / f"{number}.mine", {})
    house.ingest(tmp_path / "source", reader=mine)
    expected = [(10 * number + frame,) * 2 for number in range(6) for frame in range(2)]
    assert house.sql("SELECT speed, own FROM samples ORDER BY scene_id, frame").rows() == expected


def test_ctrl_c_stops_a_shard_between_its_files(house, tmp_path):
    read = []

    @drivehouse.reader("*.mine")
    def mine(file):
        if not read:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        read.append(file)
        time.sleep(0.2)
        yield "frames", KEY | {"scene_id": file.stem}

    for number in range(60):
        write_json(tmp_path / "source" / f"{number}.mine", {})
    with pytest.raises(KeyboardInterrupt):
        house.ingest(tmp_path / "source", reader=mine, workers=1)
    assert len(read) < 10  # A shard has about 30.
