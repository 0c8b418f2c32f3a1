import io
import json
import shlex
import zipfile

import pyarrow.parquet as pq
import pytest
from support import run, value

from drivehouse.dashboards import exporting
from drivehouse.dashboards.exporting import ROW_KEYS, Order, archive, preview
from drivehouse.dashboards.filters import Filter
from drivehouse.dashboards.layout import csv_text
from drivehouse.dashboards.source import Source
from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.export.options import ExportOptions


def test_a_cell_stays_text_in_a_spreadsheet():
    assert csv_text(["objective", "y"], [("=1+1", -3)]) == "objective,y\n'=1+1,-3\n"


@pytest.mark.parametrize(
    ("table", "own", "counted"),
    [
        (None, None, "samples WHERE"),
        ("intents", "NOT is_held_out", "intents JOIN samples USING (dataset, scene_id, frame) WHERE"),
    ],
)
def test_the_download_is_what_its_command_line_writes(demo, tmp_path, table, own, counted):
    frames = Filter(("dreamer",), split="train", where="frame < 40 -- early")
    order = Order(frames, ExportOptions(("dreamer",), table=table, where=own, split="train=0.5,val=0.5", seed=3))
    zipped = zipfile.ZipFile(io.BytesIO(archive(Source(demo.store, demo.store.snapshot()), order)))
    manifest = json.loads(zipped.read("manifest.json"))
    assert manifest["rows"] == value(
        demo, f"SELECT count(*) FROM {counted} dataset = 'dreamer' AND split = 'train' AND frame < 40"
    )

    result = run(demo, *shlex.split(order.stated.command(str(tmp_path / "out")))[1:])
    assert result.exit_code == 0, result.stderr
    assert json.loads((tmp_path / "out" / "manifest.json").read_text())["options"] == manifest["options"]
    files = sorted(path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").glob("*/*.parquet"))
    assert sorted(zipped.namelist()) == sorted(["README.md", "manifest.json", *files])
    for name in files:
        assert pq.read_table(zipped.open(name)) == pq.read_table(tmp_path / "out" / name)


def test_a_download_has_a_limit(demo, monkeypatch):
    monkeypatch.setattr(exporting, "MAX_DOWNLOAD_ROWS", 5)
    with pytest.raises(DrivehouseError, match="a download holds 5"):
        archive(Source(demo.store, demo.store.snapshot()), Order(Filter(("psi",)), ExportOptions(("psi",))))


@pytest.mark.parametrize(
    ("dataset", "table", "where"),
    [
        ("dreamer", "samples", "NOT is_held_out"),
        ("dreamer", "candidates", "selected AND candidates.speed > 8"),
        ("dreamer", "instructions", "label = 'lane_left' AND path IS NOT NULL"),
        ("psi", "intents", "annotator_order = 1"),
        ("psi", "intent_votes", "agreement > 0.6"),
        ("psi", "questions", "hash(question_id) % 2 = 0"),
        ("counterfactual", "hazards", "length(description) % 2 = 0"),
    ],
)
def test_where_keeps_the_rows_that_the_command_line_keeps(demo, tmp_path, dataset, table, where):
    options = ExportOptions((dataset,), table=table, allow_held_out=True)
    order = Order(Filter((dataset,), where=where), options)
    assert order.stated.where == where
    result = run(demo, *shlex.split(order.stated.command(str(tmp_path / "out")))[1:])
    assert result.exit_code == 0, result.stderr
    written = json.loads((tmp_path / "out" / "manifest.json").read_text())["rows"]
    assert [split["rows"] for split in preview(Source(demo.store, demo.store.snapshot()), order).rows] == [written]
    assert written < value(demo, f"SELECT count(*) FROM {table} WHERE dataset = '{dataset}'")


@pytest.mark.parametrize("table", ROW_KEYS)
def test_a_key_names_one_row(demo, table):
    key = Order(Filter(()), ExportOptions(table=table)).row_key
    assert value(demo, f"SELECT count(*) = count(DISTINCT (dataset, scene_id, {key})) FROM {table}")
