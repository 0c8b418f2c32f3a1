"""Each protocol against its authors' arithmetic, which is written out here in NumPy."""

import numpy as np
import pytest
from support import REAL, needs_real_files, run, write_json

import drivehouse
from drivehouse import DrivehouseError
from drivehouse.warehouse.derived.located import LocatedRows

FRAMES, RATE_HZ, POINTS = 36, 10, 64
TIMES_S = np.arange(1, POINTS + 1) / RATE_HZ
rng = np.random.default_rng(0)
TRUTH_M = rng.uniform(4, 12, (FRAMES, 1, 1)) * np.stack([TIMES_S, 0.02 * TIMES_S**2], axis=-1)
MODES_M = TRUTH_M[:, None] + rng.normal(0, 0.1, (FRAMES, 12, 1, 2)) * TIMES_S[:, None] ** 2
WEIGHTS = rng.integers(1, 4, (FRAMES, 12)).astype(float)  # Many are tied.
ERRORS_M = np.linalg.norm(MODES_M - TRUTH_M[:, None], axis=-1)
KNOWN = np.array([POINTS] * 30 + [25, 20, 15, 10, 5, 2])  # The last futures are short, as at a scene's end.
AT_2_HZ = slice(4, 60, 5)
KEYS = [{"scene_id": f"s{n // 3}", "frame": n} for n in range(FRAMES)]


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    house = drivehouse.open(tmp_path_factory.mktemp("protocols") / "lake", quiet=True)
    truths = [key | {"future": TRUTH_M[n, : KNOWN[n]].tolist()} for n, key in enumerate(KEYS)]
    house.ingest(truths, name="fast", rate=RATE_HZ)
    house.ingest([key | {"future": TRUTH_M[n, 4:30:5].tolist()} for n, key in enumerate(KEYS)], name="slow", rate=2)
    options = {"dataset": "fast", "rate": RATE_HZ, "as_is": True}
    house.submit([key | {"waypoints": MODES_M[n, 0].tolist()} for n, key in enumerate(KEYS)], model="one", **options)
    many = [
        key | {"waypoints": MODES_M[n].tolist(), "probabilities": WEIGHTS[n].tolist()} for n, key in enumerate(KEYS)
    ]
    house.submit(many, model="many", **options)
    return house


def figures(lake, protocol, model, *names):
    return np.array(
        [[row[name] for name in names] for row in lake.leaderboard("fast", protocol=protocol, model=model).rows]
    )


def test_vad_averages_up_to_each_horizon_over_frames_with_all_six_steps(lake):
    errors_m = ERRORS_M[KNOWN >= 30, 0, AT_2_HZ]
    expected = [errors_m[:, : 2 * seconds].mean() for seconds in (1, 2, 3)]
    np.testing.assert_allclose(figures(lake, "vad", "one", "ade", "frames"), [[value, 30] for value in expected])
    report = lake.leaderboard("fast", protocol="vad", model="one")
    assert report.section("average")[0]["ade"] == pytest.approx(np.mean(expected))
    assert all(text in report.latex() for text in ("Avg.", "VAD protocol", f"{np.mean(expected):.3f}"))


def test_uniad_counts_a_step_that_the_truth_lacks_as_no_error(lake):
    masked_m = (ERRORS_M[:, 0] * (np.arange(POINTS) < KNOWN[:, None]))[:, AT_2_HZ]
    expected = [[value, FRAMES, 1] for value in masked_m.sum(axis=0)[[1, 3, 5]] / FRAMES]
    np.testing.assert_allclose(figures(lake, "uniad", "one", "fde", "frames", "coverage"), expected)
    without_truth = lake.leaderboard("fast", protocol="uniad", model="one", by="frame >= 34").rows
    assert {row["frame >= 34"] for row in without_truth} == {False}
    compared = lake.compare("one", "many", "fast", protocol="uniad").rows
    assert [row["value_a"] for row in compared] == pytest.approx([row[0] for row in expected])


def test_nuscenes_takes_the_last_of_tied_modes(lake):
    order = np.flip(np.argsort(WEIGHTS[:30], axis=1, kind="stable"), axis=1)
    ranked_m = np.take_along_axis(ERRORS_M[:30, :, AT_2_HZ], order[..., None], axis=1)
    expected = [
        [k, top.mean(axis=2).min(axis=1).mean(), top[..., -1].min(axis=1).mean(), (top.max(axis=2) >= 2).all(1).mean()]
        for k, top in ((k, ranked_m[:, :k]) for k in (1, 5, 10))
    ]
    np.testing.assert_allclose(
        figures(lake, "nuscenes", "many", "top_k", "min_ade", "min_fde", "max_miss_rate"), expected
    )
    table = lake.leaderboard("fast", protocol="nuscenes", model="many").markdown()
    assert "k = 10" in table and table.count("| many") == 1


def test_argoverse_and_alpamayo_keep_the_first_of_tied_modes(lake):
    order = np.argsort(-WEIGHTS[:30], axis=1, kind="stable")
    ranked_m, weights = (
        np.take_along_axis(ERRORS_M[:30], order[..., None], 1),
        np.take_along_axis(WEIGHTS[:30], order, 1),
    )
    expected = []
    for k in (1, 6):
        best = np.arange(30), ranked_m[:, :k, 59].argmin(axis=1)
        final_m, share = ranked_m[best][:, 59], weights[best] / weights[:, :k].sum(axis=1)
        expected.append([(final_m + (1 - share) ** 2).mean(), ranked_m[best][:, :60].mean(), (final_m > 2).mean()])
    found = figures(lake, "argoverse", "many", "brier_min_fde", "ade_of_min_fde", "miss_rate")
    np.testing.assert_allclose(found, expected)
    np.testing.assert_allclose(figures(lake, "alpamayo", "many", "min_ade"), [[ranked_m[:, :6].mean(2).min(1).mean()]])


def test_every_k_comes_from_one_reading_of_a_model_in_many_files(house, monkeypatch):
    house.ingest([key | {"future": TRUTH_M[n].tolist()} for n, key in enumerate(KEYS)], name="fast", rate=RATE_HZ)
    options = {"model": "many", "dataset": "fast", "rate": RATE_HZ, "as_is": True, "append": True}
    for frames in (range(10), range(10, 20), range(20, FRAMES, 2), range(21, FRAMES, 2)):
        house.submit([KEYS[n] | {"waypoints": MODES_M[n], "probabilities": WEIGHTS[n]} for n in frames], **options)
    wanted, read = [], LocatedRows.read
    monkeypatch.setattr(LocatedRows, "read", lambda self, rows, names: wanted.extend(rows) or read(self, rows, names))
    monkeypatch.setattr("drivehouse.warehouse.derived.scores._PREDICTED_VALUES_AT_ONCE", 7 * MODES_M[0].size)
    ranked_m = np.take_along_axis(ERRORS_M[..., 59], np.argsort(-WEIGHTS, axis=1, kind="stable"), 1)
    expected = [[ranked_m[:, :k].min(axis=1).mean()] for k in (1, 6)]
    np.testing.assert_allclose(figures(house, "argoverse", "many", "min_fde"), expected)
    assert sorted(wanted) == list(range(FRAMES))


def test_a_protocol_that_cannot_be_met_is_refused_with_the_remedy(lake):
    with pytest.raises(DrivehouseError, match=r"at 2 Hz, not at 10 Hz.*end at 3 s.*--rate 10 --future 6\.4"):
        lake.leaderboard("slow", protocol="alpamayo")
    with pytest.raises(DrivehouseError, match="Leave out the options"):
        lake.leaderboard("fast", protocol="vad", horizon=4)


def test_a_planner_with_a_path_per_command_is_ranked_only_by_the_commanded_one(house, tmp_path):
    truth_m, commands = TRUTH_M[:, 4:30:5], np.arange(FRAMES) % 3
    house.ingest([{"scene_id": str(n), "future": xy.tolist()} for n, xy in enumerate(truth_m)], name="d", rate=2)
    paths_m = truth_m[:, None] + np.where(np.eye(3)[commands], 0.25, 1)[..., None, None] * [0, 1]
    plans = {str(n): [paths_m[n].tolist(), [[[np.eye(3)[commands[n]].tolist()]]]] for n in range(FRAMES)}
    parts = {"meta": {"use_lidar": False}, "results": {key: [] for key in plans}, "plan_results": plans}
    file = write_json(tmp_path / "results.json", parts)
    with pytest.raises(DrivehouseError, match=r"Fields that were not read: plan_results\. --map"):
        house.submit(file, model="none", dataset="d", rate=2)
    renames = {"waypoints": "plan_results[0]"}
    (counts,) = house.submit(file, model="all", dataset="d", rate=2, map=renames).rows
    assert (counts["matched"], counts["unknown"]) == (FRAMES, 0)
    house.submit(file, model="one", dataset="d", rate=2, map=renames | {"probabilities": "plan_results[1]"})
    report = house.leaderboard("d", protocol="vad")
    assert {(row["model"], row["rank"], round(row["ade"], 9)) for row in report.rows} == {
        ("one", 1, 0.25),
        ("all", None, 0.75),
    }
    assert "no probabilities to say which is its plan" in report.markdown()


def test_a_planner_needs_one_plan_only_where_it_is_ranked(house):
    truth = [{"scene_id": str(n), "split": "val" if n < 3 else "test", "future": TRUTH_M[n, 4:30:5]} for n in range(9)]
    house.ingest(truth, name="d", rate=2)
    plans = [
        {**row, "waypoints": np.stack([row["future"] + [0, 0.5]] * (1 + (row["split"] == "val")))} for row in truth
    ]
    house.submit(plans, model="m", dataset="d", rate=2)
    ranks = {(row["split"], row["rank"]) for row in house.leaderboard("d", protocol="vad").rows}
    assert ranks == {("val", None), ("test", 1)}


@needs_real_files
def test_a_result_file_of_vad_goes_to_its_table_in_three_commands(house, tmp_path):
    source = REAL / "nuscenes" / "v1.0-test"
    house.ingest(source)
    assert "--origin lidar" in run(house, "leaderboard", "--dataset", "nuscenes", "--protocol", "vad").stderr
    assert run(house, "ingest", source, "--origin", "lidar").exit_code == 0

    samples = house.sql("SELECT sample_token, future FROM samples")
    truth_m = drivehouse.to_numpy(samples["future"])
    planned_m = np.nan_to_num(truth_m, nan=1) * 1.05 + [0.1, 0]
    steps_m = np.diff(planned_m, axis=1, prepend=0)[..., ::-1] * [-1, 1]
    is_whole = ~np.isnan(truth_m).any(axis=(1, 2))
    file = write_json(tmp_path / "vad.json", dict(zip(samples["sample_token"], steps_m.tolist(), strict=True)))
    done = run(house, "submit", file, "--dataset", "nuscenes", "--rate", 2, "--points", "steps", "--x-right")
    assert done.exit_code == 0, done.stderr

    errors_m = np.linalg.norm(planned_m - truth_m, axis=-1)
    vad, uniad = (house.leaderboard("nuscenes", protocol=name, model="vad").rows for name in ("vad", "uniad"))
    assert [row["ade"] for row in vad] == pytest.approx([errors_m[is_whole, :n].mean() for n in (2, 4, 6)])
    assert [row["fde"] for row in uniad] == pytest.approx(np.nan_to_num(errors_m).mean(axis=0)[1::2])
    assert (vad[0]["frames"], uniad[0]["frames"]) == (118, 154)
