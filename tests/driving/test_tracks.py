"""Tables of tracks. All are synthetic, but for SinD's real file."""

import re
import shlex
import shutil

import numpy as np
import polars as pl
import pytest
from support import PROJECT, REAL, board, line, needs_real_files, rows, run, value, write_json

from drivehouse import DrivehouseError

TIMES_S = np.arange(81) / 10
SIND = REAL / "tracks" / "sind_xian_pedestrians.csv"


def track(agent, x_m, y_m, times_s=TIMES_S, **fields):
    return pl.DataFrame({"agent": agent, "time_s": times_s, "x": x_m, "y": y_m} | fields).cast({"x": float, "y": float})


def street():
    """A car brakes from 10 m/s at t = 2 and stands at x = 30, short of a parked one. A walker passes, briefly."""
    braked_s = (TIMES_S - 2).clip(0, 2)
    driven_m = 10 * np.minimum(TIMES_S, 2) + 10 * braked_s - 2.5 * braked_s**2
    car = {"object_type": "Car", "heading": 0.0, "length": 4.0, "width": 2.0}
    walker = track("w", 20, 5 + TIMES_S[:40], TIMES_S[:40], object_type="pedestrian")
    return pl.concat([track("a", driven_m, 0, **car), track("b", 40, 0, **car), walker], how="diagonal").sort("time_s")


def roads(folder, *features):
    listed = [
        {"type": "Feature", "properties": {"kind": kind}, "geometry": {"type": shape, "coordinates": coordinates}}
        for kind, shape, coordinates in features
    ]
    return write_json(folder / "roads.geojson", {"type": "FeatureCollection", "features": listed})


def box(left, bottom, right, top):
    return [[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]]


def test_subjects_neighbours_and_collisions(house):
    house.ingest(street(), name="r")
    assert house.sql("SELECT scene_id, recording, subject, subject_type, time_s FROM samples ORDER BY 1").rows() == [
        ("r/a", "r", "a", "car", 2),
        ("r/b", "r", "b", "car", 2),
    ]
    assert house.sql("SELECT scene_id, agent, object_class, length FROM tracks ORDER BY agent").rows() == [
        ("r", "a", "vehicle", 4),
        ("r", "b", "vehicle", 4),
        ("r", "w", "pedestrian", 0.6),
    ]
    near = house.sql("SELECT agent, x, y, heading FROM neighbours WHERE scene_id = 'r/a' ORDER BY agent").rows()
    assert near == [("b", 20, 0, 0), ("w", 0, 7, pytest.approx(np.pi / 2))]
    sql = "SELECT scene_id, collision_rate FROM scores WHERE model = 'constant_velocity' ORDER BY 1"
    assert house.sql(sql).rows() == [("r/a", 1), ("r/b", 0)]
    assert run(house, "check").exit_code == 0


def test_a_map_is_stored_once_and_keeps_its_holes(house, tmp_path):
    file = roads(
        tmp_path,
        ("drivable_area", "Polygon", [box(-500, -20, 500, 20), box(50, -2, 60, 2)]),
        ("lane", "LineString", [[-500, 9], [500, 9]]),
        ("lane", "Polygon", [box(0, -2, 50, 2)]),
    )
    house.ingest(street(), name="r", roads=file)
    assert value(house, "SELECT count(*) FROM map_elements") == 3
    sql = "SELECT scene_id, off_road_rate FROM scores WHERE model = 'constant_velocity' ORDER BY 1"
    assert house.sql(sql).rows() == [("r/a", 1), ("r/b", 0)]
    assert value(house, "SELECT distance FROM map_distances WHERE scene_id = 'r/a' AND element = '1'") == 9 - 1.75


def test_a_map_is_mirrored_with_its_log(house, tmp_path):
    file = roads(tmp_path, ("lane", "MultiPolygon", [[box(-9, 298, 500, 302)]]))
    house.ingest(track("a", 10 * TIMES_S, 300).drop("agent"), name="log", roads=file, y_right=True)
    assert house.sql("SELECT kind, distance FROM map_distances ORDER BY 1").rows() == [
        ("drivable_area", 0),
        ("lane", 0),
    ]


@pytest.mark.parametrize(
    ("feature", "cause"),
    [
        (("road", "Polygon", [box(0, 0, 9, 9)]), "feature 1: field kind: 'road' is not one of"),
        (("crossing", "Point", [0, 0]), "geometry is a Point"),
        (("lane", "Polygon", [[[0, 0], [1, 1]]]), "three points"),
        (("lane", "Polygon", [box(9000, 0, 9009, 9)]), "no feature lies near"),
    ],
)
def test_a_faulty_map_is_refused(house, tmp_path, feature, cause):
    with pytest.raises(DrivehouseError, match=cause):
        house.ingest(street(), name="r", roads=roads(tmp_path, feature))


def test_subjects_may_be_chosen_and_walkers_turn_as_they_like(house):
    steps = np.arange(len(TIMES_S))
    swaying = track(
        "p", 1.4 * np.minimum(TIMES_S, 3), 8 + 0.05 * (-1) ** steps, object_type="pedestrian", heading=steps % 3.0
    )
    table = pl.concat([street(), swaying], how="diagonal")
    house.ingest(table, name="r", subjects="Pedestrian")
    assert house.sql("SELECT scene_id, x, y FROM origins").rows() == [("r/p", 2.8, 8.05)]
    assert value(house, "SELECT count(*) FROM neighbours") == 3
    with pytest.raises(DrivehouseError, match="Known: car, pedestrian, vehicle"):
        house.ingest(table, name="other", subjects="bus")


def test_a_standing_walker_does_not_face_the_way_that_it_will_go(house):
    later_m = (TIMES_S - 3).clip(0)
    table = pl.concat([track("p", 0, later_m, object_type="pedestrian"), track("c", 9, later_m, object_type="car")])
    house.ingest(table, name="r")
    assert house.sql("SELECT subject, future.x[-1], future.y[-1] FROM samples").rows() == [("p", 0, 5)]
    assert value(house, "SELECT heading FROM neighbours") == pytest.approx(np.pi / 2)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (track("a", 0, 10 * TIMES_S, heading=90.0), "in degrees"),
        (track("a", 0, 10 * TIMES_S, vx=10.0, vy=0.0), "in the world's axes"),
        (pl.concat([track("a", 0, TIMES_S), track("a", 50, TIMES_S)]), "scene r/a: 81 poses repeat a time"),
        (track("a", 0, TIMES_S).drop("time_s"), "a field frame"),
    ],
)
def test_mistakes_are_named(house, table, cause):
    with pytest.raises(DrivehouseError, match=cause):
        house.ingest(table, name="r", rate=10)


def test_a_mistyped_field_is_named(house):
    with pytest.raises(DrivehouseError, match="Did you mean 'object_type'"):
        house.ingest(street(), name="r", map="objecttype=object_type")


def test_one_id_for_two_kinds_of_agent_is_refused(house, tmp_path):
    track(1, TIMES_S, 0, object_type="car").write_csv(tmp_path / "vehicle_tracks_0.csv")
    track(1, TIMES_S, 9, TIMES_S + 9, object_type="pedestrian").write_csv(tmp_path / "pedestrian_tracks_0.csv")
    with pytest.raises(DrivehouseError, match=r"this id is a pedestrian in .*, and a car in"):
        house.ingest(tmp_path / "*.csv", name="r")


def test_noisy_vehicles_are_reported_and_keep_their_direction(house, capsys):
    times_s, noise_m = np.arange(201) / 10, np.random.default_rng(0).normal(0, 0.15, (2, 201))
    house.ingest(track("a", 10 * times_s + noise_m[0], noise_m[1], times_s, object_type="car"), name="r")
    assert "vehicles whose positions are noisy" in capsys.readouterr().err
    assert value(house, "SELECT max(abs(future.y[-1])) FROM samples WHERE time_s > 4") < 3.5


def test_a_long_recording_in_many_rounds(house, tmp_path, monkeypatch):
    """Each car would run into the one that stands ahead of it at its own time, and no other."""
    for module in ("gathering", "scenes"):
        monkeypatch.setattr(f"drivehouse.ingest.formats.pose_logs.{module}.POSES_PER_ROUND", 90)
    monkeypatch.setattr("drivehouse.ingest.parsing.spreadsheets._BATCH_ROWS", 500)
    cars = street().filter(pl.col("agent") != "w")
    parts = [
        cars.with_columns(pl.col("agent") + str(n), pl.col("time_s") + 13 * n, lap=n).filter(
            (n % 2 == 0) | (pl.col("agent") == f"a{n}")
        )
        for n in range(12)
    ]
    pl.concat(parts).write_csv(tmp_path / "long.csv")
    house.ingest(tmp_path / "long.csv", name="long")
    sql = "SELECT lap, collision_rate FROM scores JOIN samples USING (scene_id) "
    sql += "WHERE model = 'constant_velocity' AND subject LIKE 'a%' ORDER BY 1"
    assert house.sql(sql).rows() == [(n, 1 - n % 2) for n in range(12)]


@pytest.mark.parametrize(
    "key",
    [{"scene_id": "r/b"}, {"scene_id": "r", "agent": "b"}, {"recording": "r", "track_id": "b", "frame": 2_000_000}],
)
def test_submit_finds_a_scene_by_recording_and_agent(house, key):
    house.ingest(street(), name="r")
    house.submit([key | {"waypoints": line(0, y_m=0.5)}], model="m", dataset="r", rate=4)
    assert house.sql("SELECT scene_id FROM predictions").rows() == [("r/b",)]


def test_recordings_are_appended_whole(house, tmp_path):
    for name in ("mon/a", "tue/b"):
        (tmp_path / name).parent.mkdir()
        street().write_csv(tmp_path / f"{name}.csv")
        house.ingest(tmp_path / f"{name}.csv", name="r", append=True)
    shutil.move(tmp_path / "mon", tmp_path / "moved")
    pl.concat([street(), track("c", 0, 9)], how="diagonal").write_csv(tmp_path / "moved" / "a.csv")
    house.ingest(tmp_path / "moved" / "a.csv", name="r", append=True)
    assert house.sql("SELECT scene_id, count(*) FROM tracks GROUP BY ALL ORDER BY ALL").rows() == [("a", 4), ("b", 3)]
    with pytest.raises(DrivehouseError, match="has the recording b already"):
        house.ingest(track("d", 0, 9, scene_id="b"), name="r", append=True)


def test_tracks_are_exported_whole_and_neighbours_by_split(house, tmp_path):
    house.ingest(
        pl.concat(
            street().with_columns(pl.col("y") + len(name), scene_id=pl.lit(name), split=pl.lit(name))
            for name in ("train", "val")
        ),
        name="r",
    )
    house.export(tmp_path / "tracks", dataset="r", table="tracks")
    assert pl.read_parquet(tmp_path / "tracks" / "data").height == 6
    house.export(tmp_path / "near", dataset="r", table="neighbours", split="source")
    assert set(pl.read_parquet(tmp_path / "near" / "val")["scene_id"]) == {"val/a", "val/b"}


def test_own_trajectories_of_several_agents(house):
    truth = [{"scene_id": "s", "track_id": agent, "future": line(speed_mps)} for agent, speed_mps in ((1, 8), (2, 12))]
    house.ingest(truth, name="two", rate=4)
    house.ingest(truth[:1], name="one", rate=4)
    assert house.sql("SELECT scene_id, recording, subject FROM samples ORDER BY ALL").rows() == [
        ("s", None, "ego"),
        ("s/1", "s", "1"),
        ("s/2", "s", "2"),
    ]
    house.submit(truth, model="m", dataset="two", rate=4, map="waypoints=future")
    assert board(house.leaderboard("two"), "ade", "frames")["m"] == (0, 2)


def recipe(house, name, monkeypatch, folder):
    """Run the manual's command for a dataset."""
    manual = (PROJECT / "docs" / "tracks.md").read_text(encoding="utf-8").replace("\\\n", "")
    monkeypatch.chdir(folder)
    result = run(house, *shlex.split(re.search(rf"^drivehouse (ingest .* --name {name}\b.*)", manual, re.MULTILINE)[1]))
    assert result.exit_code == 0, result.stderr


def as_published(table, heading):
    columns = {"track_id": "agent", "timestamp_ms": pl.col("time_s") * 1000, "agent_type": "object_type"}
    table = table.with_columns(**columns, vx=1.0 * (pl.col("agent") == "a"), vy=1.0 * (pl.col("agent") == "w"))
    return table.drop("agent", "time_s", "object_type").rename({"heading": heading})


def test_the_recipe_for_sind(house, tmp_path, monkeypatch):
    (folder := tmp_path / "sind" / "xian_1").mkdir(parents=True)
    table = as_published(street(), "yaw_rad")
    table.filter(agent_type="Car").with_columns(heading_rad=0.5).write_csv(folder / "Veh_smoothed_tracks.csv")
    table.filter(agent_type="pedestrian").drop("yaw_rad", "length", "width").write_csv(
        folder / "Ped_smoothed_tracks.csv"
    )
    (folder / "Veh_tracks_meta.csv").write_text("trackId,class\na,car\n")
    recipe(house, "sind", monkeypatch, tmp_path)
    assert house.sql(
        "SELECT agent, x, y FROM neighbours WHERE scene_id = 'xian_1/smoothed_tracks/a' ORDER BY 1"
    ).rows() == [
        ("b", 20, 0),
        ("w", 0, 7),
    ]


def test_the_recipe_for_interaction(house, tmp_path, monkeypatch):
    (tmp_path / "train").mkdir()
    table = as_published(street().filter(pl.col("time_s") < 3.95).with_columns(pl.col("time_s") + 0.1), "psi_rad")
    pl.concat(table.with_columns(case_id=case) for case in (1.0, 2.0)).write_csv(
        tmp_path / "train" / "DR_USA_train.csv"
    )
    recipe(house, "interaction", monkeypatch, tmp_path)
    found = house.sql(
        "SELECT scene_id, frame, len(past.t), len(future.t), split FROM samples WHERE subject = 'a' ORDER BY 1"
    ).rows()
    assert found == [(f"DR_USA_train/{case}/a", 1_000_000, 10, 30, "train") for case in (1, 2)]


def test_the_recipe_for_eth(house, tmp_path, monkeypatch):
    (tmp_path / "eth").mkdir()
    lines = [f"{781 + 10 * n:.1f}\t{agent:.1f}\t{0.5 * n}\t{agent}\n" for n in range(21) for agent in (1, 2)]
    (tmp_path / "eth" / "biwi_eth.txt").write_text("".join(lines))
    recipe(house, "eth", monkeypatch, tmp_path)
    found = rows(house, "FROM samples WHERE scene_id = 'biwi_eth/1' ORDER BY frame")
    assert [sample["source_frame"] for sample in found] == [851, 861]
    assert found[0]["past"]["x"] + found[0]["future"]["x"] == pytest.approx(0.5 * np.arange(-7, 13))
    assert house.sql("SELECT DISTINCT object_class, abs(y), len(future.t) FROM neighbours").rows() == [
        ("pedestrian", 1, 12)
    ]


def test_the_recipe_for_argoverse_1(house, tmp_path, monkeypatch):
    (tmp_path / "val" / "data").mkdir(parents=True)
    steps = np.arange(50)
    times_s = 315_969_629.02 + steps / 10 + np.random.default_rng(0).uniform(-0.01, 0.01, 50)
    agents = [
        track(kind, steps, y_m, times_s, OBJECT_TYPE=kind) for kind, y_m in (("AGENT", 0), ("AV", 4), ("OTHERS", 8))
    ]
    table = pl.concat(agents).rename({"time_s": "TIMESTAMP", "agent": "TRACK_ID", "x": "X", "y": "Y"})
    table.with_columns(CITY_NAME=pl.lit("PIT")).write_csv(tmp_path / "val" / "data" / "7.csv")
    recipe(house, "av1", monkeypatch, tmp_path)
    (sample,) = rows(house, "FROM samples")
    assert (sample["scene_id"], sample["town"]) == ("7/AGENT", "PIT")
    assert sample["past"]["x"] + sample["future"]["x"] == pytest.approx(steps - 19)
    assert value(house, "SELECT count(*) FROM neighbours WHERE object_class = 'vehicle'") == 2


def test_the_recipe_for_argoverse_1_keeps_a_car_that_waits_at_its_frame(house, tmp_path, monkeypatch):
    (tmp_path / "val" / "data").mkdir(parents=True)
    times_s = 315_969_629.02 + np.arange(50) / 10
    table = track("a", 0, (np.arange(50) / 10 - 1.9).clip(0) ** 2, times_s, OBJECT_TYPE="AGENT", CITY_NAME="PIT")
    table.rename({"time_s": "TIMESTAMP", "agent": "TRACK_ID"}).write_csv(tmp_path / "val" / "data" / "7.csv")
    recipe(house, "av1", monkeypatch, tmp_path)
    assert house.sql("SELECT future.x[-1], future.y[-1] FROM samples").rows() == [pytest.approx((9, 0))]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"object_type": "car", "width": 4.6}, "--map length=width"), ({"object_type": "pedestrian"}, "move at 30 m/s")],
)
def test_tracks_in_another_unit_are_refused(house, fields, cause):
    agents = [track(str(number), 30 * TIMES_S, 9 * number, **fields) for number in range(3)]
    with pytest.raises(DrivehouseError, match=cause):
        house.ingest(pl.concat(agents), name="t", skip_bad=True)
    house.ingest(agents[0], name="one_may_be_so")


@pytest.mark.parametrize(("fields", "cause"), [({"width": 6.1}, "6.1 m wide"), ({"heading": 90.0}, "heading_deg")])
def test_the_one_file_in_another_unit_is_named_and_never_partly_kept(house, tmp_path, fields, cause):
    (folder := tmp_path / "tracks").mkdir()
    for name, own in {"a": {}, "b": fields, "c": {}}.items():
        stated = {"object_type": "car", "width": 1.8, "heading": np.pi / 2} | own
        cars = [track(str(n), 9 * n + 0 * TIMES_S, 4 * n * TIMES_S, **stated) for n in range(3)]
        pl.concat(cars).write_csv(folder / f"{name}.csv")
    with pytest.raises(DrivehouseError, match=rf"b\.csv: .*{cause}"):
        house.ingest(folder, name="t", skip_bad=True)


def test_a_few_odd_agents_are_no_wrong_unit_even_beside_a_bad_one(house):
    widths_m = {"a": [1.8] * 6, "trucks": [3.7] * 3}
    cars = [
        track(str(n), 9 * n + 0 * TIMES_S, 4 * TIMES_S, object_type="car", width=width_m, scene_id=name, split="val")
        for name, own in widths_m.items()
        for n, width_m in enumerate(own)
    ]
    cars[4] = cars[4].with_columns(split=pl.when(pl.col("time_s") > 1).then(pl.lit("test")).otherwise("split"))
    house.ingest(pl.concat(cars), name="t", skip_bad=True)
    assert (value(house, "SELECT count(*) FROM scenes"), value(house, "SELECT count(*) FROM rejects")) == (8, 1)


def test_parked_cars_that_drift_by_millimetres_are_not_on_the_globe(house):
    cars = [track(str(n), 11.5 + 3 * n + 1e-4 * TIMES_S, 48.1, object_type="car", heading=0.0) for n in range(2)]
    house.ingest(pl.concat(cars), name="t")
    assert house.sql("SELECT DISTINCT maneuver FROM samples").rows() == [("stationary",)]


def test_one_recording_in_degrees_among_others_is_refused(house):
    metres = track("a", 1.4 * TIMES_S, 0, scene_id="metres")
    degrees = track("a", 11.5 + 1e-4 * TIMES_S, 48.1, scene_id="degrees")
    with pytest.raises(DrivehouseError, match=r"scene degrees/a .*--map longitude=x"):
        house.ingest(pl.concat([metres, degrees], how="vertical_relaxed"), name="t")


@needs_real_files
def test_real_pedestrians(house):
    assert run(house, "ingest", SIND, "--name", "sind", "--map", "agent=track_id,object_type=agent_type").exit_code == 0
    table = pl.read_csv(SIND)
    assert value(house, "SELECT sum(len(t)) FROM tracks") == len(table)
    for sample in rows(house, "SELECT subject, frame, future FROM samples"):
        own = table.filter(track_id=sample["subject"])
        times_s, now_s = own["timestamp_ms"].to_numpy() / 1000, sample["frame"] / 1e6
        start_m, end_m = np.interp([now_s, now_s + 6], times_s, own.select("x", "y").to_numpy() @ [1, 1j])
        assert np.hypot(sample["future"]["x"][-1], sample["future"]["y"][-1]) == pytest.approx(
            abs(end_m - start_m), abs=1e-4
        )
    spans_s = table.group_by("track_id").agg(first=pl.min("timestamp_ms") / 500, last=pl.max("timestamp_ms") / 500)
    frames = (spans_s["last"].floor() - spans_s["first"].ceil() - 15).clip(0)
    assert house.sql("SELECT count(*), count(DISTINCT scene_id) FROM samples").row(0) == (
        frames.sum(),
        (frames > 0).sum(),
    )
