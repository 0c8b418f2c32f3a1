import polars as pl
import pytest
from support import REAL, needs_real_files

from drivehouse import DrivehouseError, udf


@pytest.fixture
def count(engine, connection):
    def run(name, frame):
        if engine == "polars":
            return getattr(udf, name)(frame).rows()
        connection.register("given", frame.to_arrow())
        return connection.sql(f"FROM {name}('given')").fetchall()

    return run


def test_hazard_distribution_counts_accepted_edits(count):
    hazards = pl.DataFrame(
        {
            "dataset": ["a", "a", "a", "a", "a", "b"],
            "description": ["a dog", "two deer", "a cat", "a mattress", "a cyclist", "a child"],
            "edit_status": ["ok", "ok", "ok", "ok", "timeout", "ok"],
        }
    )
    expected = [("a", "animal", 3, 0.75), ("a", "debris", 1, 0.25), ("b", "vulnerable_road_user", 1, 1.0)]
    assert count("hazard_distribution", hazards) == expected


def test_class_counts_tell_statements_from_frames(count):
    intents = pl.DataFrame(
        [("v1", 1, "cross"), ("v1", 1, "cross"), ("v2", 1, "cross"), ("v1", 2, "not_sure"), ("v1", 3, None)],
        schema=["scene_id", "frame", "label"],
        orient="row",
    ).with_columns(dataset=pl.lit("d"), split=pl.lit("val"), task=pl.lit("crossing"))
    expected = [("d", "val", "crossing", "cross", 3, 2), ("d", "val", "crossing", "not_sure", 1, 1)]
    assert count("class_counts", intents) == expected


def test_class_counts_of_samples_are_difficulty_and_hazard(count):
    samples = pl.DataFrame({"dataset": "d", "scene_id": ["a", "b"], "frame": 0})
    samples = samples.with_columns(difficulty=pl.lit("hard"), hazard=pl.Series(["a dog", None]))
    assert count("class_counts", samples) == [
        ("d", None, "difficulty", "hard", 2, 2),
        ("d", None, "hazard", "animal", 1, 1),
    ]


@pytest.mark.parametrize("name", ["class_counts", "hazard_distribution"])
def test_a_relation_without_labels_is_an_error_not_an_empty_count(count, name):
    with pytest.raises(Exception, match="description") as caught:
        count(name, pl.DataFrame({"dataset": ["d"]}))
    assert isinstance(caught.value, DrivehouseError) or "Binder" in str(caught.value)


def test_udfs_over_scans_equal_the_views(demo):
    assert udf.hazard_distribution(demo.scan("hazards")).collect().equals(demo.sql("FROM hazard_distribution"))
    intents = demo.scan("intents").join(demo.scan("scenes"), on=["dataset", "scene_id"])
    expected = demo.sql("FROM class_counts WHERE task NOT IN ('difficulty', 'hazard')")
    assert len(expected) > 20
    assert udf.class_counts(intents).collect().equals(expected)


@needs_real_files
def test_vocabulary_is_right_on_phrases_it_was_not_built_from(engine, connection):
    phrases = pl.read_csv(REAL / "hazard_phrases.tsv", separator="\t", quote_char=None)
    if engine == "polars":
        found = phrases.select(udf.hazard_category("description")).to_series()
    else:
        connection.register("phrases", phrases.to_arrow())
        found = connection.sql("SELECT hazard_category(description) FROM phrases").pl().to_series()
    assert (found == phrases["category"]).mean() >= 0.9
