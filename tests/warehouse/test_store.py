import json
import shutil

import duckdb
import pyarrow.parquet as pq
import pytest
from support import de_record, de_source, line, run, run_json, value

import drivehouse
from drivehouse import DrivehouseError


def scenes(house):
    return value(house, "SELECT list(scene_id ORDER BY scene_id) FROM scenes")


def submit(house, model="m"):
    house.submit([{"scene_id": "a", "waypoints": line(10, y_m=1)}], model=model, dataset="de_eval", rate=4)


@pytest.fixture
def source(house, tmp_path):
    house.ingest(de_source(tmp_path / "de", [de_record("a")]))
    return tmp_path / "de"


def test_data_files_are_plain_zstd_parquet(house, source):
    (file,) = house.store.root.glob("data/*/trajectories.parquet")
    assert pq.ParquetFile(file).metadata.row_group(0).column(0).compression == "ZSTD"
    assert pq.read_table(file)["future"][0]["x"][-1].as_py() == 60


def test_an_unchanged_source_is_skipped(house, source):
    assert "unchanged, skipped" in run(house, "ingest", source / "dataset.jsonl").stderr
    assert len(house.history().rows) == 1


def test_ingesting_again_replaces_the_dataset_and_keeps_its_predictions(house, source):
    submit(house)
    house.ingest(de_source(source, [de_record("a"), de_record("b")]))
    assert house.sql("SELECT scene_id, ade FROM scores ORDER BY ALL").rows() == [("a", 1), ("b", None)]


def test_a_different_source_needs_replace(house, source, tmp_path):
    other = de_source(tmp_path / "other", [de_record("z")])
    with pytest.raises(DrivehouseError, match=r"taken by a different source.*--replace"):
        house.ingest(other)
    house.ingest(other, replace=True)
    assert scenes(house) == ["z"]


def test_a_moved_source_is_pointed_to_again(own_demo, tmp_path):
    image = value(own_demo, "SELECT min(edited_image) FROM hazards WHERE edit_status = 'ok'")
    models = own_demo.sql("FROM models")
    moved = shutil.move(own_demo.store.root / "demo-sources" / "counterfactual", tmp_path / "moved")
    assert own_demo.image("counterfactual", image) is None
    own_demo.ingest(moved)
    assert own_demo.image("counterfactual", image).size == (640, 360)
    assert own_demo.sql("FROM models").equals(models)


def test_history_restore_and_drop(house, source):
    submit(house)
    assert run(house, "drop", "de_eval").exit_code == 0
    assert (scenes(house), value(house, "SELECT count(*) FROM predictions")) == (None, 0)
    assert run(house, "restore", 2).exit_code == 0
    house.drop("m")
    assert [(row["action"], row["models"]) for row in run_json(house, "history")] == [
        ("ingest de_eval", []),
        ("submit m for de_eval", ["m"]),
        ("drop dataset de_eval", []),
        ("restore 2", ["m"]),
        ("drop model m", []),
    ]
    assert "Did you mean 'de_eval'" in run(house, "drop", "de-eval").stderr
    assert "No snapshot 9" in run(house, "restore", 9).stderr


def test_a_name_that_is_both_needs_a_kind(house, source):
    submit(house, "de_eval")
    with pytest.raises(DrivehouseError, match="--kind"):
        house.drop("de_eval")
    house.drop("de_eval", kind="model")
    assert scenes(house) == ["a"]


def test_vacuum_spares_an_open_reader_by_default_and_never_a_users_files(house, source):
    reader = house.connect()
    house.ingest(de_source(source, [de_record("b")]))
    mine = house.store.root / "data" / "mine" / "notes.parquet"
    mine.parent.mkdir()
    mine.touch()
    assert house.vacuum().files == 0
    assert house.vacuum(keep_hours=0, dry_run=True).files == 3
    assert reader.sql("SELECT scene_id FROM samples").fetchall() == [("a",)]
    assert house.vacuum(keep_hours=0).snapshots == 1
    assert len(list(house.store.root.glob("data/*/*.parquet"))) == 4
    assert (scenes(house), mine.exists(), house.check().passed) == (["b"], True, True)


def test_a_moved_warehouse_and_its_catalog(house, source, tmp_path):
    moved = drivehouse.open(shutil.move(house.store.root, tmp_path / "it's [here] é?"))
    nested = tmp_path / "dataset=other"
    nested.mkdir()
    moved = drivehouse.open(shutil.move(moved.store.root, nested))
    assert (
        moved.sql("SELECT dataset FROM samples").rows()
        == moved.scan("frames").select("dataset").collect().rows()
        == [("de_eval",)]
    )
    with duckdb.connect(str(moved.catalog()), read_only=True) as stock:
        assert stock.sql("SELECT ade(future, future), maneuver FROM samples").fetchall() == [(0, "straight")]
        submit(moved)  # An open client holds up no writer.


def test_a_read_only_warehouse_can_be_queried(house, source):
    paths = [house.store.root, *house.store.root.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    before = [(path, path.stat().st_mtime_ns) for path in paths]
    assert run(house, "leaderboard", "--dataset", "de_eval").exit_code == run(house, "check").exit_code == 0
    # The superuser could write all the same, so also see that nothing was.
    assert [(path, path.stat().st_mtime_ns) for path in paths] == before


def test_a_mistyped_folder_is_not_created(house):
    for command in (["sql", "SELECT 1"], ["describe"], ["history"], ["check"], ["vacuum"], ["catalog"], ["drop", "x"]):
        result = run(house, *command)
        assert (result.exit_code, "No warehouse at" in result.stderr) == (1, True)
    assert not house.store.root.exists()


def test_a_folder_with_other_things_is_left_alone(source, tmp_path):
    project = tmp_path / "project"
    (project / "data").mkdir(parents=True)
    (project / "catalog.duckdb").write_text("mine")
    for command in (["ingest", source], ["demo"], ["vacuum"], ["catalog"]):
        assert "not a warehouse" in run(drivehouse.open(project), *command).stderr
    assert sorted(path.name for path in project.rglob("*")) == ["catalog.duckdb", "data"]
    assert (project / "catalog.duckdb").read_text() == "mine"


def test_a_newer_format_is_refused(house, source):
    path = house.store.snapshot_path(1)
    path.write_text(json.dumps({"format": 3, "anything": "else"}))
    for command in (["sql", "FROM frames"], ["ingest", source], ["vacuum", "--keep-hours", 0]):
        assert "format 3, and this drivehouse reads up to format 2" in run(house, *command).stderr


def test_real_data_displaces_the_demo_and_the_demo_refuses_real_data(own_demo, tmp_path):
    result = run(own_demo, "ingest", de_source(tmp_path / "real", [de_record("a")]))
    assert "synthetic datasets and models were dropped" in result.stderr
    assert own_demo.sql("SELECT dataset, synthetic FROM datasets").rows() == [("de_eval", False)]
    assert value(own_demo, "SELECT count(*) FROM models") == 0
    assert "holds real data" in run(own_demo, "demo").stderr
    assert "is synthetic" in run(own_demo, "ingest", own_demo.store.root / "demo-sources" / "psi").stderr


def test_a_copy_without_its_snapshots_is_not_taken_for_empty(house, source):
    shutil.rmtree(house.store.snapshots_folder)
    for command in (["check"], ["vacuum", "--keep-hours", 0]):
        assert "snapshots is missing" in run(house, *command).stderr
    assert len(list(house.store.root.glob("data/*/*.parquet"))) == 3


@pytest.mark.parametrize("folder", ["~no-such-user/lake", "caf\udce9"])
def test_an_unusable_path_gets_a_message(folder):
    with pytest.raises(DrivehouseError, match="path"):
        drivehouse.open(folder)
