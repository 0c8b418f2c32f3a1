import json

import pyarrow as pa
import pytest
from support import line

from drivehouse import DrivehouseError
from drivehouse.warehouse.export.digest import ColumnDigests


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "options",
    [
        {"dataset": "psi", "table": "intents", "where": "label NOTNULL", "balance": "task,label", "split": "source"},
        {"query": "SELECT kind, [round(x)] AS near FROM waypoints", "limit": 500},
        {"dataset": "counterfactual", "table": "hazards", "images": True},
    ],
)
def test_a_rebuild_gives_the_same_files(demo, out, tmp_path, options):
    demo.export(out, **options, seed=3)
    demo.export(tmp_path / "again", from_manifest=out / "manifest.json")
    assert files(tmp_path / "again") == files(out)


def test_a_rebuild_says_what_changed(house, add_dataset, read, out, tmp_path):
    a, b, again = {"scene_id": "a"}, {"scene_id": "b"}, tmp_path / "again"
    add_dataset(house, "mine", [a, b]).export(out, "mine", where="scene_id < 'x'")

    add_dataset(house, "mine", [a, b | {"future": line(8, points=4, y_m=1.001)}])
    with pytest.raises(DrivehouseError, match=r"(?s)other values in future\..*mine has changed.*drivehouse restore 1"):
        house.export(again, from_manifest=out)
    add_dataset(house, "mine", [a])
    with pytest.raises(DrivehouseError, match="had 2 rows of 2 scenes, and now has 1 of 1"):
        house.export(again, from_manifest=out)
    house.drop("mine")
    with pytest.raises(DrivehouseError, match="mine is not in this warehouse"):
        house.export(again, from_manifest=out)
    assert not again.exists()

    report = add_dataset(house, "mine", [a, b, {"scene_id": "z"}]).export(again, from_manifest=out)
    assert read(again) == read(out)
    assert "mine has changed" in report.notes[-1]


def test_a_rebuild_refuses_other_options_and_other_files(clips, manifest, out, tmp_path):
    clips.export(out, "clips", limit=1)
    with pytest.raises(DrivehouseError, match="takes every option from the manifest"):
        clips.export(tmp_path / "again", from_manifest=out, seed=1)
    good = manifest(out)
    for text, message in (
        ("{", "damaged"),
        ("[]", "damaged"),
        (json.dumps(good | {"options": {"seed": "x"}}), "options.seed"),
        (json.dumps(good | {"drivehouse_export": 2}), "Upgrade"),
        (json.dumps(good).replace("data/part", "../part"), "damaged"),
    ):
        (out / "manifest.json").write_text(text)
        with pytest.raises(DrivehouseError, match=message):
            clips.export(tmp_path / "again", from_manifest=out)


def digest(*batches):
    digests = ColumnDigests()
    for batch in batches:
        digests.add(batch)
    return digests.hexdigests()


def test_digests_see_values_and_not_batches():
    whole = pa.record_batch({"c": [{"y": [1.0, 2.0], "s": "ab"}, None, {"y": [3.0], "s": "c"}]})
    assert digest(whole) == digest(whole.slice(0, 1), whole.slice(1, 1), whole.slice(2))
    for other in (
        [{"y": [1.0], "s": "ab"}, None, {"y": [2.0, 3.0], "s": "c"}],
        [{"y": [1.0, 2.0], "s": "a"}, None, {"y": [3.0], "s": "bc"}],
        [None, {"y": [1.0, 2.0], "s": "ab"}, {"y": [3.0], "s": "c"}],
    ):
        assert digest(pa.record_batch({"c": other})) != digest(whole)
