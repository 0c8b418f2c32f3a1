"""One synthetic left circle, written in each way that people keep pose logs."""

import gzip

import numpy as np
import polars as pl
import pytest
from pyproj import Geod
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation
from support import value

from drivehouse import DrivehouseError

SPEED_MPS, RADIUS_M, START_RAD = 8, 40, 0.4
TIMES_S = np.arange(201) / 10
HEADINGS_RAD = START_RAD + TIMES_S * SPEED_MPS / RADIUS_M
PLACES_M = -1j * RADIUS_M * np.exp(1j * HEADINGS_RAD)
XY = {"x": PLACES_M.real, "y": PLACES_M.imag}
LOG = pl.DataFrame({"time_s": TIMES_S} | XY | {"heading": HEADINGS_RAD})
BODIES = Rotation.from_euler("z", HEADINGS_RAD[:, None])
WORLD_M = np.column_stack([*XY.values(), 0 * TIMES_S])
# The columns are a camera's x (right), y (down) and z (forward) in the body's axes.
CAMERA = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def require_circle(house, frames=25, future_s=6, tolerance_m=1e-3):
    turned_rad = future_s * SPEED_MPS / RADIUS_M
    ends = house.sql("SELECT future.x[-1], future.y[-1] FROM samples").to_numpy()
    expected_m = [RADIUS_M * np.sin(turned_rad), RADIUS_M * (1 - np.cos(turned_rad))]
    np.testing.assert_allclose(ends, [expected_m] * frames, atol=tolerance_m)


def on_the_globe(longitude_deg, latitude_deg):
    """By geodesics from the circle's centre, which no projection is used for."""
    centre = np.full(len(TIMES_S), longitude_deg), np.full(len(TIMES_S), latitude_deg)
    longitudes, latitudes, back_deg = Geod(ellps="WGS84").fwd(*centre, 90 - np.angle(PLACES_M, True), np.abs(PLACES_M))
    return pl.DataFrame({"time_s": TIMES_S, "lat": latitudes, "lon": longitudes, "course": back_deg + 90})


def kitti():
    matrices = (CAMERA.inv() * BODIES * CAMERA).as_matrix()
    return np.concatenate([matrices, CAMERA.inv().apply(WORLD_M)[..., None]], axis=2).reshape(-1, 12)


@pytest.mark.parametrize(
    ("log", "options"),
    [
        (LOG.select("x", "y", "heading", timestamp_ms=1000 * pl.col("time_s")), {}),
        (LOG.select("time_s", "x", "y", heading_deg=pl.col("heading").degrees()), {}),
        (
            LOG.select("time_s", "x", -pl.col("y"), yaw=-pl.col("heading").degrees()),
            {"map": "heading_deg=yaw", "y_right": True},
        ),
        (LOG.drop("time_s"), {"rate": 10}),
        (LOG.select("x", "y", "heading", frame=(30 * pl.col("time_s")).round()).reverse(), {"rate": 30}),
        (LOG.drop("heading"), {}),
        (LOG.select("time_s", "x", "y", vx=8 * pl.col("heading").cos(), vy=8 * pl.col("heading").sin()), {}),
        (LOG.with_columns(heading=0), {"map": "heading="}),
        (on_the_globe(11.49, 48.1), {"map": "bearing_deg=course"}),
        (on_the_globe(180, -37), {}),
    ],
)
def test_fields(house, log, options):
    house.ingest(log, name="mine", **options)
    require_circle(house, tolerance_m=3e-3)


@pytest.mark.parametrize(
    ("values", "written", "options"),
    [
        (LOG.to_numpy(), {"header": "time_s x y heading"}, {}),
        (LOG.to_numpy(), {"header": "time_s  x\ty   heading", "comments": "", "fmt": "%14.8f", "newline": " \r\n"}, {}),
        (LOG.to_numpy(), {"delimiter": ","}, {"columns": "time_s,x,y,heading"}),
        (LOG.to_numpy(), {"header": "time_s x y heading", "comments": ""}, {"columns": "time_s,x,y,heading"}),
        (
            np.c_[TIMES_S, WORLD_M, BODIES.as_quat()],
            {"header": "a run, of ours\ntimestamp tx ty tz"},
            {"columns": "tum"},
        ),
        (np.c_[TIMES_S, WORLD_M, (BODIES * CAMERA).as_quat()], {}, {"columns": "tum", "camera": True}),
        (kitti(), {}, {"columns": "kitti", "rate": 10}),
    ],
)
def test_text_files_in_a_folder(house, tmp_path, values, written, options):
    (tmp_path / "poses").mkdir()
    (tmp_path / "poses" / "README.txt").write_text("Poses.")
    np.savetxt(tmp_path / "poses" / "00.txt", values, **written)
    house.ingest(tmp_path / "poses", name="mine", **options)
    require_circle(house)
    first = house.sql("SELECT scene_id, x, y FROM origins WHERE frame = 2000000").row(0)
    assert first == ("00", pytest.approx(PLACES_M[20].real), pytest.approx(PLACES_M[20].imag))


def test_a_file_of_many_blocks(house, tmp_path, monkeypatch):
    monkeypatch.setattr("drivehouse.ingest.parsing.spreadsheets._BLOCK_BYTES", 700)
    text = LOG.with_columns(remark=pl.lit('two\n"lines"')).write_csv(line_terminator="\r\n")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    house.ingest(tmp_path / "a.csv.gz", name="mine")
    require_circle(house)
    assert value(house, "SELECT DISTINCT remark FROM samples") == 'two\n"lines"'
    (tmp_path / "b.csv").write_text(text + "21,oops,0,0,\n")
    with pytest.raises(DrivehouseError, match="line 404: field x"):
        house.ingest(tmp_path / "b.csv", name="other")


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (kitti(), {"rate": 10}, "no header.*--columns kitti"),
        (kitti(), {"columns": "kitti"}, "or else --rate"),
        (kitti(), {"columns": "tum"}, "names 8 columns, but its first row has 12"),
        (2 * kitti(), {"columns": "kitti", "rate": 10}, "line 1: .* no rotation"),
        (np.c_[TIMES_S, WORLD_M, (BODIES * CAMERA).as_quat()], {"columns": "tum"}, "Add --camera"),
        (on_the_globe(11, 48).to_numpy(), {"columns": "time_s,lat,lon,heading_deg"}, "--map bearing_deg"),
        (on_the_globe(120, 48).to_numpy(), {"columns": "time_s,lon,lat,course"}, "latitude: expected degrees"),
        (np.c_[TIMES_S, WORLD_M, 8 + 0 * TIMES_S], {"columns": "time_s,x,y,vy,vx"}, "in the world's axes"),
        (LOG.to_numpy()[::20], {"columns": "time_s,x,y,heading"}, "--max-gap"),
        (LOG.to_numpy(), {"columns": "time_s,x,y,heading", "subjects": "car"}, "for tables of tracks"),
        (LOG.to_numpy(), {"columns": "time_s,x,y,heading", "rate": 10, "step": 0.5}, "Give one"),
    ],
)
def test_mistakes_are_named(house, tmp_path, values, options, cause):
    np.savetxt(tmp_path / "a.txt", values)
    with pytest.raises(DrivehouseError, match=cause):
        house.ingest(tmp_path / "a.txt", name="mine", **options)


def test_sparse_poses_are_bridged_when_asked(house):
    house.ingest(LOG[::20], name="mine", max_gap=2)
    require_circle(house, frames=7)


@pytest.mark.parametrize("options", [{"rate": 10}, {"step": 0.1}, {}])
def test_alpamayos_grid_is_kept_for_an_append(house, options):
    house.ingest(LOG, name="mine", past=1.5, future=6.4, **options)
    house.ingest(LOG.with_columns(pl.col("x") + 500), name="mine", append=True)
    require_circle(house, frames=50, future_s=6.4)
    assert house.sql("SELECT DISTINCT future.t, len(past.t) FROM samples").rows() == [
        ([n / 10 for n in range(1, 65)], 16)
    ]
    assert house.store.snapshot().dataset("mine").facts.rate_hz == 10
    with pytest.raises(DrivehouseError, match=r"cut with --every 0\.5 --past 1\.5 --future 6\.4 --step 0\.1,"):
        house.ingest(LOG.with_columns(pl.col("x") + 900), name="mine", append=True, past=1.5, future=6.4, step=0.05)


@pytest.mark.parametrize(
    ("noise_m", "has_velocity", "tolerance_rad"), [(0, False, 1e-6), (0.3, False, 0.3), (0, True, 1e-6)]
)
def test_a_heading_is_held_through_a_stop(house, noise_m, has_velocity, tolerance_rad):
    times_s, rng = np.arange(501) / 10, np.random.default_rng(0)
    speeds_mps = np.interp(times_s, [3, 7, 15, 19, 35, 39], [0, 8, 8, 0, 0, 8])
    places_m = np.exp(2j) * np.cumsum(speeds_mps) / 10 + rng.normal(0, noise_m, (501, 2)) @ [1, 1j]
    log = {"time_s": times_s, "x": places_m.real, "y": places_m.imag}
    house.ingest(log | ({"vx": speeds_mps * np.cos(2), "vy": speeds_mps * np.sin(2)} if has_velocity else {}), name="m")
    sql = f"SELECT 2 * atan2(qz, qw) FROM origins WHERE frame > {8e6 if noise_m else 0}"
    np.testing.assert_allclose(house.sql(sql).to_series(), 2, atol=tolerance_rad)


def test_a_heading_from_motion_depends_on_no_later_row(house):
    swerving = LOG.with_columns(pl.col("y") + (pl.col("time_s") - 5).clip(0) ** 2)
    logs = [log.drop("heading").with_columns(scene_id=pl.lit(name)) for name, log in (("a", LOG), ("b", swerving))]
    house.ingest(pl.concat(logs), name="mine")
    assert value(house, "SELECT count(DISTINCT (frame, past)) FROM samples WHERE time_s <= 5") == 7


def test_a_scenes_rows_do_not_depend_on_the_scenes_beside_it(house):
    house.ingest(LOG.with_columns(scene_id=pl.lit("a")), name="alone")
    other = LOG.with_columns(pl.col("time_s") * 1.01 + 1e9 + 0.123, pl.col("x") + 5e5, scene_id=pl.lit("b"))
    house.ingest(pl.concat([other, LOG.with_columns(scene_id=pl.lit("a"))]), name="both")
    assert value(house, "SELECT count(DISTINCT (frame, past, future)) FROM samples WHERE scene_id = 'a'") == 25


def test_a_car_has_no_frame_until_its_motion_gives_it_a_heading(house, capsys):
    house.ingest({"time_s": TIMES_S, "x": 0 * TIMES_S, "y": 8 * (TIMES_S - 10).clip(0)}, name="mine")
    assert house.sql("SELECT min(time_s), list(DISTINCT maneuver) FROM samples").row(0) == (10.5, ["straight"])
    assert "without --from-rest no frame, until they first move: 1" in capsys.readouterr().err
    house.ingest({"time_s": TIMES_S, "x": 0 * TIMES_S, "y": 8 * (TIMES_S - 10).clip(0)}, name="all", from_rest=True)
    ends_m = house.sql("SELECT time_s, future.x[-1] FROM samples WHERE dataset = 'all' ORDER BY 1").to_numpy()
    np.testing.assert_allclose(ends_m, [(s, np.clip(8 * (s - 4), 0, 48)) for s in np.arange(4, 29) / 2], atol=1e-9)


@pytest.mark.parametrize(("noise_m", "memory"), [(0, 0), (0.1, 0), (0.1, 0.9), (0.5, 0)])
@pytest.mark.parametrize("first_mps", [0, -1.2], ids=["parked", "backing out"])
def test_how_a_log_starts_does_not_turn_the_drive_around(house, first_mps, noise_m, memory):
    times_s, rng = np.arange(400) / 10, np.random.default_rng(0)
    white_m = rng.normal(0, noise_m, (20, 400, 2)) @ [1, 1j]
    along_m = np.cumsum(np.where(times_s < 4, first_mps, (2 * (times_s - 8)).clip(0, 7))) / 10
    places_m = np.exp(2j) * along_m + lfilter([np.sqrt(1 - memory**2)], [1, -memory], white_m)
    logs = [{"scene_id": str(n), "time_s": times_s, "x": m.real + 900 * n, "y": m.imag} for n, m in enumerate(places_m)]
    house.ingest(pl.concat(map(pl.DataFrame, logs)), name="mine")
    assert value(house, "SELECT min(cos(2 * atan2(qz, qw) - 2)) FROM origins") > 0.5
    assert value(house, "SELECT count(*) FROM samples WHERE time_s >= 14") == 20 * 40


@pytest.mark.parametrize("rate_hz", [1, 10])
@pytest.mark.parametrize(
    "legs", [[(0.7, 40)], [(3, 5), (-1.5, 14)], [(-2, 8), (5, 6)]], ids=["crawling", "into a bay", "out of one"]
)
def test_a_slow_car_faces_forward(house, legs, rate_hz):
    speeds_mps = np.concatenate([np.repeat([mps, 0], [s * rate_hz, 4 * rate_hz]) for mps, s in legs])
    times_s = np.arange(len(speeds_mps)) / rate_hz
    house.ingest({"time_s": times_s, "x": 0 * times_s, "y": np.cumsum(speeds_mps) / rate_hz}, name="mine")
    np.testing.assert_allclose(house.sql("SELECT sin(2 * atan2(qz, qw)) FROM origins").to_series(), 1)


@pytest.mark.parametrize(
    ("rows", "renames", "remedy"),
    [
        ({"stamp": [0, 1], "east_m": [0, 1]}, {}, "A pose log needs neither, but --map time_s=THEIRS"),
        ({"stamp": [17 * 10**17] * 2, "x": [0, 1], "y": [0, 0]}, {"time_s": "stamp"}, "--map takes timestamp_ns"),
    ],
)
def test_a_log_with_other_names_is_told_which_to_map(house, rows, renames, remedy):
    with pytest.raises(DrivehouseError, match=remedy):
        house.ingest(pl.DataFrame(rows), name="mine", map=renames)


@pytest.mark.parametrize("rows", [slice(1), slice(100, 101), slice(100, None)], ids=["first", "one", "lasting"])
@pytest.mark.parametrize("off_m", [-6, -3, 3])
def test_a_bad_fix_does_not_turn_a_slow_drive_around(house, rows, off_m):
    x_m = 1.5 * TIMES_S
    x_m[rows] += off_m
    house.ingest({"time_s": TIMES_S, "x": x_m, "y": 0 * TIMES_S}, name="mine")
    assert value(house, "SELECT max(abs(qz)) FROM origins") < 1e-9


@pytest.mark.parametrize("fields", [{}, {"agent": "a", "object_type": "pedestrian"}])
def test_degrees_in_x_and_y_are_refused_in_a_tight_bend_too(house, fields):
    turned_rad = TIMES_S * 0.4
    degrees = {"x": 11.5 + np.sin(turned_rad) * 1e-4, "y": 48.1 + np.cos(turned_rad) * 1e-4}
    with pytest.raises(DrivehouseError, match="--map longitude=x,latitude=y"):
        house.ingest(pl.DataFrame({"time_s": TIMES_S} | degrees | fields), name="mine")


def test_a_smooth_drift_of_millimetres_is_not_taken_for_degrees(house):
    drift_m = {"x": 35 + 3e-4 * np.sin(0.4 * TIMES_S), "y": 20 + 3e-4 * np.cos(0.4 * TIMES_S)}
    house.ingest(pl.DataFrame({"time_s": TIMES_S, "heading": 1.0} | drift_m), name="mine")
    assert house.sql("SELECT DISTINCT maneuver FROM samples").rows() == [("stationary",)]


@pytest.mark.parametrize("has_velocity", [False, True])
def test_a_car_that_reverses_keeps_its_heading(house, has_velocity):
    log = {"time_s": TIMES_S, "x": 4 * TIMES_S - 0.25 * TIMES_S**2, "y": 0 * TIMES_S}
    house.ingest(log | ({"vx": 4 - 0.5 * TIMES_S, "vy": 0 * TIMES_S} if has_velocity else {}), name="mine")
    assert value(house, "SELECT max(abs(qz)) FROM origins") < 1e-9
    assert value(house, "SELECT future.x[-1] FROM samples WHERE time_s = 12") == pytest.approx(-21)


@pytest.mark.parametrize("fields", [{"heading": 0.7}, {}, {"heading": 0.7, "agent": "a", "object_type": "car"}])
def test_a_parked_car_stands_however_its_fix_drifts(house, fields):
    white_m, times_s = np.random.default_rng(0).normal(0, 0.5, (600, 2)) @ [1, 1j], np.arange(600) / 10
    wandering_m = lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], white_m)
    kinds = {"wandering": wandering_m, "held": white_m[::10].repeat(10), "white": white_m}
    logs = [
        pl.DataFrame({"scene_id": k, "time_s": times_s, "x": m.real, "y": m.imag} | fields) for k, m in kinds.items()
    ]
    house.ingest(pl.concat([*logs, logs[2][::10].with_columns(scene_id=pl.lit("sparse"))]), name="mine")
    shares = house.sql(
        "SELECT avg((maneuver = 'stationary')::INT), avg(speed) FROM samples GROUP BY scene_id"
    ).to_numpy()
    assert len(shares) == 4
    assert shares[:, 0].min() > 0.97
    assert shares[:, 1].max() < 0.1


def test_a_crawl_is_no_drift(house):
    turned_rad = TIMES_S * 0.3 / 6
    bend = {
        "time_s": TIMES_S,
        "x": 6 * np.sin(turned_rad),
        "y": 6 - 6 * np.cos(turned_rad),
        "heading": turned_rad - 0.2,
    }
    house.ingest(bend, name="mine")
    np.testing.assert_allclose(house.sql("SELECT speed FROM samples").to_series(), 0.3, atol=1e-3)


def test_repeated_fixes_are_left_out(house):
    house.ingest(LOG[:196].with_columns(pl.col("x", "y").gather(np.arange(196) // 10 * 10)), name="mine")
    require_circle(house, frames=12)


@pytest.mark.parametrize("speed_mps", [3, 5, 12])
def test_sparse_noisy_fixes_keep_their_speed(house, speed_mps):
    times_s, noise_m = np.arange(200), np.random.default_rng(0).normal(0, 1, (2, 200))
    house.ingest(
        {"time_s": times_s, "x": speed_mps * times_s + noise_m[0], "y": noise_m[1], "heading": 0 * times_s}, name="m"
    )
    assert value(house, "SELECT count(*) FROM samples WHERE speed = 0") == 0
    assert value(house, "SELECT avg(speed) FROM samples") == pytest.approx(speed_mps, rel=0.15)
