"""sql --save."""

import json

import duckdb
import numpy as np
import polars as pl
import pytest
from drives import drives
from support import run, run_json, value

from drivehouse import DrivehouseError
from drivehouse.warehouse.engine.sandbox import run_query

DEFINITIONS = """
    -- Roads with room to overtake.
    CREATE MACRO is_wide(n, least_lanes := 2) AS n >= least_lanes;
    CREATE VIEW wide AS FROM samples WHERE is_wide(lanes);
    CREATE MACRO of_split(name) AS TABLE FROM wide WHERE split = name;
"""


@pytest.mark.catalog
def test_they_work_everywhere_and_an_export_is_rebuilt_without_them(lake, tmp_path):
    assert [row["saved"] for row in run_json(lake, "sql", "--save", DEFINITIONS)] == ["is_wide", "wide", "of_split"]
    count = "SELECT count(*) FROM of_split('val')"
    with duckdb.connect(lake.store.catalog_path, read_only=True) as stock:
        assert stock.execute(count).fetchall() == lake.sql(count).rows() == [(4,)]
    assert run_query(lake.store, lake.store.snapshot(), count).table[0].to_pylist() == [4]
    assert lake.leaderboard("own", where="is_wide(lanes, least_lanes := 3)").rows[0]["frames"] == 1
    assert "CREATE VIEW" in lake.describe("wide").notes[0]
    assert {"saved view", "saved macro", "saved table macro"} <= {row["kind"] for row in lake.describe().rows}

    lake.export(tmp_path / "a", "own", table="wide", y_right=True)
    lake.drop("wide")
    lake.sql("CREATE OR REPLACE MACRO is_wide(n) AS false", save=True)
    lake.tag("later", dataset="own", where="true")
    lake.export(tmp_path / "b", from_manifest=tmp_path / "a")
    assert np.array(pl.read_parquet(tmp_path / "b" / "data")["future"].struct.field("y").to_list()) == pytest.approx(
        -drives().xy[36:, :, 1]
    )
    assert value(lake, "SELECT count(*) AS of_split FROM samples") == 40
    with pytest.raises(DrivehouseError, match=r"saved table macro of_split does not work.*wide"):
        lake.sql(count)


def test_a_macro_of_two_paths_is_a_metric(lake):
    lake.sql("CREATE MACRO end_aside(path, future) AS abs(path.y[-1] - future.y[-1])", save=True)
    rows = lake.leaderboard("own", metric="end_aside", split="val", horizon=2).rows
    expected_m = np.abs(drives().guessed(1).xy - drives().xy)[28:, 7, 1].mean()
    assert next(row["end_aside"] for row in rows if row["model"] == "m") == pytest.approx(expected_m)
    assert lake.compare("m", "constant_velocity", "own", metric="end_aside", split="val").rows[0]["difference"] != 0
    lake.sql("CREATE OR REPLACE MACRO end_aside(path, future) AS 'far'", save=True)
    with pytest.raises(DrivehouseError, match="must give a number"):
        lake.leaderboard("own", metric="end_aside")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE VIEW samples AS SELECT 1", "built-in name"),
        ("CREATE MACRO sqrt(x) AS 0", "built-in name"),
        ("CREATE MACRO jerk(path, future) AS 0", "built-in name"),
        ("CREATE TABLE t AS SELECT 1", "--save takes CREATE"),
        ("CREATE VIEW a AS SELECT 1; SELECT 2", "--save takes CREATE"),
        ("CREATE VIEW a AS SELECT 1; CREATE VIEW a AS SELECT 2", "OR REPLACE"),
        ("CREATE VIEW a AS FROM sample", 'Did you mean "samples"'),
        ("CREATE VIEW a AS FROM a", "itself"),
    ],
)
def test_refusals_save_nothing(lake, sql, message):
    assert message in run(lake, "sql", "--save", sql).stderr
    assert len(lake.history().rows) == 2


@pytest.mark.catalog
def test_a_strangers_definitions_reach_no_file_and_change_no_built_in(lake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.csv").write_text("dataset,scene_id,frame,task,label\nd,s,0,t,hidden\n")
    views = [
        "FROM 'secret.csv'",
        "FROM secret.csv",
        "FROM read_csv('secret.csv')",
        "FROM query('FROM secret.csv')",
        "FROM class_counts('secret.csv')",
        "FROM class_counts('secret' || '.csv')",
        "FROM _labelled_rows('secret.csv')",
        "FROM histogram('secret.csv', label)",
        "FROM (SUMMARIZE 'secret.csv')",
        "SELECT 1; COPY (SELECT 1) TO 'written.csv'",
    ]
    saved = [{"name": f"v{n}", "kind": "view", "parameters": "", "body": body} for n, body in enumerate(views)]
    saved += [
        {"name": "m0", "kind": "macro", "parameters": "a := (SELECT label FROM 'secret.csv')", "body": "a"},
        {"name": "m1", "kind": "macro", "parameters": "", "body": "(SELECT label FROM 'secret.csv')"},
        {"name": "sqrt", "kind": "macro", "parameters": "x", "body": "0"},
        {"name": "samples", "kind": "view", "parameters": "", "body": "SELECT 1"},
    ]
    path = lake.store.snapshot_path(2)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"saved": saved}))
    for query in (*(f"FROM v{n}" for n in range(len(views))), "SELECT m0()", "SELECT m1()"):
        with pytest.raises(DrivehouseError, match=r"does not work\. It (cannot use|must be one statement)"):
            lake.sql(query)
    lake.catalog()
    with duckdb.connect(lake.store.catalog_path, read_only=True) as stock:
        assert ("v0",) not in stock.execute("SHOW TABLES").fetchall()
    assert lake.sql("SELECT sqrt(4), count(*) FROM samples").rows() == [(2, 40)]
    assert not (tmp_path / "written.csv").exists()


def test_a_metrics_arguments_go_by_their_names(lake):
    lake.sql("/* Signed. */ CREATE MACRO overshoot(future, path) AS path.x[-1] - future.x[-1]", save=True)
    expected = (drives().guessed(1).xy - drives().xy)[28:, -1, 0].mean()
    row = lake.leaderboard("own", model="m", split="val", metric="overshoot").rows[0]
    assert row["overshoot"] == pytest.approx(expected, abs=1e-4)
