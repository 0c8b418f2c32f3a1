"""motion and events, on synthetic drives whose motion is known, and on real ones."""

import numpy as np
import polars as pl
import pytest
from real_files import LIGHTEMMA
from support import needs_real_files, value

import drivehouse

FINE_HZ = 100


def frames_of(scene, speed_at, yaw_rate_at=lambda t: 0 * t, *, rate_hz, every_s=0.5, noise_m=0.0, **fields):
    """Frames from 2 s to 27 s of a 30 s drive, with 2 s of past and 3 s of future."""
    times_s = (np.arange(30 * FINE_HZ + 1) - 0.5) / FINE_HZ
    heading = np.cumsum(yaw_rate_at(times_s)) / FINE_HZ
    places = np.cumsum(speed_at(times_s) * np.exp(1j * heading)) / FINE_HZ
    places += np.random.default_rng(0).normal(0, noise_m, (len(places), 2)) @ (1, 1j)
    for frame, now in enumerate(range(2 * FINE_HZ, 27 * FINE_HZ + 1, round(every_s * FINE_HZ))):
        own = (places[now - 2 * FINE_HZ : now + 3 * FINE_HZ + 1 : FINE_HZ // rate_hz] - places[now]) / np.exp(
            1j * heading[now]
        )
        xy = np.column_stack([own.real, own.imag])
        fields |= {"time_s": now / FINE_HZ} if every_s > 1 else {}  # Sparse frames need it.
        yield {
            "scene_id": scene,
            "frame": frame,
            "past": xy[: 2 * rate_hz + 1],
            "future": xy[2 * rate_hz + 1 :],
        } | fields


def through(*points):
    return lambda times_s: np.interp(times_s, *zip(*points, strict=True))


# It brakes hard at 6 s and, to a stop, at 11 s; starts hard at 17 s; and turns at 23 s.
EVENTFUL = (
    through((6, 20), (8, 12), (11, 12), (14, 0), (17, 0), (20, 9)),
    through((22.99, 0), (23, 0.4), (26, 0.4), (26.01, 0)),
)


@pytest.fixture(scope="module", params=[(2, 0.5, 0), (10, 0.1, 0.03), (2, 0.1, 0.03), (4, 2, 0)], ids=str)
def driving(request, tmp_path_factory):
    options = dict(zip(("rate_hz", "every_s", "noise_m"), request.param, strict=True))
    rows = [
        *frames_of("eventful", *EVENTFUL, **options),
        *frames_of("slowing", lambda t: 35 - t, **options),
        *frames_of("circling", lambda t: 5 + 0 * t, lambda t: -0.2 + 0 * t, **options),
        *frames_of("standing", lambda t: 0 * t, **options),
    ]
    house = drivehouse.open(tmp_path_factory.mktemp("driving") / "lake", quiet=True)
    house.ingest(rows, name="d", rate=options["rate_hz"])
    return house, options


def test_motion(driving):
    house, options = driving
    columns = "acceleration, yaw_rate, max_deceleration, max_lateral_acceleration"
    found = house.sql(f"SELECT {columns} FROM motion WHERE scene_id <> 'eventful' ORDER BY scene_id").to_numpy()
    expected = np.repeat([[0, -0.2, 0, 1], [-1, 0, 1, 0], [0, 0, 0, 0]], len(found) // 3, axis=0)
    assert found == pytest.approx(expected, abs=0.25 if options["noise_m"] else 0.01)


def test_one_braking_is_one_event_however_many_frames_see_it(driving):
    house, options = driving
    events = house.sql("FROM events() ORDER BY kind, first_frame").to_dicts()
    assert [(row["scene_id"], row["kind"]) for row in events] == [
        ("eventful", kind) for kind in ("hard_acceleration", "hard_brake", "hard_brake", "sharp_turn", "start", "stop")
    ]
    middles_s = [2 + (row["first_frame"] + row["last_frame"]) / 2 * options["every_s"] for row in events]
    assert middles_s == pytest.approx([18.5, 7, 12.5, 24.5, 17, 14], abs=1.5)
    assert [row["peak"] for row in events[:4]] == pytest.approx([3, 4, 4, 3.6], rel=0.15)
    assert house.sql("SELECT scene_id FROM events(hard_brake := -0.7) WHERE kind = 'hard_brake'")[:, 0].to_list() == [
        "eventful",
        "eventful",
        "slowing",
    ]


def test_selections_may_name_motion_unless_a_field_has_the_name(house, tmp_path):
    rows = [
        *frames_of("slowing", lambda t: 35 - t, rate_hz=2, yaw_rate=7),
        *frames_of("even", lambda t: 9 + 0 * t, rate_hz=2),
    ]
    house.ingest(rows, name="d", rate=2)
    house.submit([{**row, "waypoints": row["future"]} for row in rows], model="m", dataset="d", rate=2)
    sliced = house.leaderboard("d", where="max_deceleration > 0.5", by=["round(acceleration)", "yaw_rate"]).rows[0]
    assert (sliced["round(acceleration)"], sliced["yaw_rate"], sliced["frames"]) == (-1, 7, 51)
    assert house.export(tmp_path / "out", "d", where="acceleration < -0.5", dry_run=True).rows[0]["rows"] == 51


@needs_real_files
def test_uneven_real_keyframes_are_no_hard_braking(house):
    house.ingest(LIGHTEMMA / "truth.jsonl", name="nuscenes", rate=2)
    # From one step to the next, many scenes seem to brake at over 2.5 m/s². Few lose that much speed for two seconds.
    speeds = house.sql("SELECT list(speed ORDER BY frame) FROM samples GROUP BY scene_id")[:, 0].to_list()
    assert sum(np.diff(each).min() < -1.25 for each in speeds) > 50
    for scene, first, last in house.sql(
        "SELECT scene_id, first_frame, last_frame FROM events() WHERE kind = 'hard_brake'"
    ).rows():
        around = house.sql(
            "SELECT speed FROM samples WHERE scene_id = ? AND frame IN (?, ?) ORDER BY frame",
            [scene, first - 1, last + 2],
        )
        assert around[0, 0] - around[1, 0] > 4
    assert 1 <= value(house, "SELECT count(*) FROM events() WHERE kind = 'hard_brake'") <= 5


def test_a_braking_that_only_a_past_shows_is_an_event(house):
    times_s = np.arange(-50, 61) / 10  # One frame a scene, as in motion forecasting.
    x_m = np.cumsum(through((-4, 15), (-2, 7))(times_s)) / 10
    xy = np.column_stack([x_m - x_m[50], 0 * x_m])
    house.ingest([{"scene_id": "a", "frame": 49, "past": xy[:51], "future": xy[51:]}], name="d", rate=10)
    assert house.sql("SELECT kind, first_frame, peak FROM events()").rows() == [
        ("hard_brake", 49, pytest.approx(4, abs=0.05))
    ]


def test_another_datasets_column_does_not_hide_motion_and_y_right_turns_yaw_rate(house, tmp_path):
    house.ingest(list(frames_of("a", lambda t: 9 + 0 * t, rate_hz=2, yaw_rate=7)), name="own_field", rate=2)
    house.ingest(list(frames_of("b", lambda t: 5 + 0 * t, lambda t: 0.2 + 0 * t, rate_hz=2)), name="d", rate=2)
    assert house.leaderboard("d", where="yaw_rate > 0.1").rows[0]["frames"] == 51
    for table in ("samples", "trajectories"):
        assert (
            house.export(tmp_path / "a", "d", table=table, where="yaw_rate > 0.1", dry_run=True).rows[0]["rows"] == 51
        )
    with pytest.raises(drivehouse.DrivehouseError, match="yaw_rate is a column of own_field"):
        house.export(tmp_path / "a", ["d", "own_field"], where="yaw_rate > 0.1")
    with pytest.raises(drivehouse.DrivehouseError, match="motion has a column acceleration"):
        house.tag("acceleration", dataset="d", where="true")
    for name, rows in ({"table": {"table": "motion"}, "query": {"query": "FROM motion"}}).items():
        house.export(tmp_path / name, "d", y_right=True, **rows)
        assert pl.read_parquet(tmp_path / name / "data")["yaw_rate"].to_numpy() == pytest.approx(-0.2, abs=0.01)
