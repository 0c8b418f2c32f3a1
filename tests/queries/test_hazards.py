"""Hazard classification on both engines. The sentences are model-written and model-labelled."""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivehouse.queries.hazards import rules as hazard_rules
from drivehouse.queries.hazards import udf as hazard_udf

Labels = list[tuple[str | None, str | None]]
Classifier = Callable[[Sequence[str | None]], Labels]

VOCABULARY = list(hazard_rules.vocabulary())
CATEGORY_AND_TYPE = {entry: tuple(tag.strip("<>").split(":")[1:]) for entry, tag in VOCABULARY if ":" in tag}
CATEGORY_OF = {kind: category for category, kind in CATEGORY_AND_TYPE.values()} | {"other": "other"}

CASES = {
    "normalising": {
        "FOXES AT THE ROADSIDE": "wildlife",
        "two puppies": "dog",
        "e-scooter\N{EM DASH}swerving": "scooter_rider",
        "it isn\N{RIGHT SINGLE QUOTATION MARK}t a dog but a tyre": "tire",
        "a carpenter, a catalogue and a carámbano": "other",
        "what does that mean": "other",
        "": "other",
    },
    "card": {
        "a fallen branch": "fallen_branch",
        "a patch of standing water": "standing_water",
        "vehicle parts": "vehicle_part",
        "a flock of birds": "bird",
        "an oncoming vehicle crossing the center line": "car",
    },
    "compounds": {
        "a truck tire in the lane": "tire",
        "a box truck": "truck",
        "a fire truck": "emergency_vehicle",
        "a child's ball": "ball",
        "a dog walker": "pedestrian",
        "a car-sized boulder": "rockfall",
        "a sheet of ice": "ice_or_snow",
        "tire debris": "tire",
        "pieces of a wrecked car": "vehicle_part",
        "a family of ducks": "bird",
        "a deer warning sign": "other",
        "an empty bike lane": "other",
        "a truck barrels through the junction": "truck",
    },
    "riders": {
        "a man on a motorcycle": "motorcyclist",
        "a girl riding a bike": "cyclist",
        "a scooter rider": "scooter_rider",
        "a delivery rider": "cyclist",
        "a man pushing a bicycle": "pedestrian",
    },
    "scenery": {
        "a child behind a parked car": "child",
        "behind a parked van, a dog darts out": "dog",
        "behind a van a dog darts out": "dog",
        "on the highway a truck swerves toward a cyclist": "truck",
        "a ladder fallen from a truck": "building_material",
        "a car running the red light at a pedestrian crossing": "car",
        "to the left of the bus, a woman": "pedestrian",
        "between a car and a truck, a toddler": "child",
        "hidden by a van's open door, a boy": "child",
        "there is a bus on the right, and a boy is crossing": "child",
        "a passing truck splashes a cyclist": "truck",
        "A street with trees and cars. A child runs out.": "child",
        "cars are parked on both sides and a child steps out": "child",
        "a parked car pulling out toward a cyclist": "car",
        "heavy rain, cyclist ahead": "cyclist",
        "oncoming headlights on a wet road": "car",
        "lane blocked by a tree; cars are waiting": "fallen_tree",
    },
    "hazard after the subject": {
        "a van hides a child": "child",
        "a truck dropping boxes": "box",
        "a ball followed by a child": "child",
        "a bus has stopped and a boy runs out from behind it": "child",
        "the truck is far off, but a dog is near": "dog",
        "There is a truck. The main hazard is the cyclist.": "cyclist",
    },
    "change of kind": {
        "a bicycle lying in the lane": "object",
        "a fallen cyclist": "cyclist",
        "a car door opening": "open_door",
        "a detached car door": "vehicle_part",
        "a truck winch lying in the lane": "vehicle_part",
        "a truck lying on its side": "truck",
        "logs fallen from a lorry": "spilled_load",
        "a driver getting out": "pedestrian",
    },
    "negation": {
        "no pedestrians, cyclists or animals": "other",
        "I don't see any cars, only a deer": "deer",
        "No, there is a dog": "dog",
        "with no warning a deer leaps out": "deer",
        "No hazard. A truck is driving normally.": "other",
        "no hazard except a pothole": "pothole",
        "the road is clear, with cars parked on both sides": "other",
    },
    "ego car": {
        "Yes, there is a mattress ahead of the ego vehicle; the car should brake": "mattress",
        "the ego vehicle is approaching a puddle": "standing_water",
        "the car is heading into a flood": "standing_water",
        "the car should keep its speed": "other",
        "the car is drifting into our lane": "car",
        "the car ahead brakes for a dog": "car",
    },
    "the sentence that names the hazard": {
        "The car ahead is moving normally. However, a mattress lies in the lane.": "mattress",
        "A mattress lies in the lane. However, the car ahead is moving normally.": "mattress",
        "Cars and vans are driving smoothly, and a dog is ahead": "dog",
        "The truck poses no risk. There is a pothole.": "pothole",
        "The truck ahead is not a hazard.": "other",
        "The van is not blocking the lane. A car is reversing.": "car",
        "The van is not driving normally. A cyclist is ahead.": "truck",
        "A van was driving normally but suddenly swerves. A cyclist is ahead.": "truck",
        "A van is driving normally and suddenly a deer appears": "deer",
        "A cyclist is ahead. A van swerves into our lane.": "truck",
        "People walk on the sidewalk. A van is ahead.": "truck",
        "A child on the sidewalk runs into the road. A van is ahead.": "child",
        "A dog stands in the lane. The truck ahead swerves.": "dog",
        "A white van is ahead. A bus is on the left. There is a ladder.": "building_material",
        "A truck has overturned. An officer is waving.": "truck",
        "A van is ahead. An unknown object lies on the road.": "object",
        "An object lies in the lane. The van ahead slows down.": "object",
        "An object blocks the lane. It is a sofa.": "furniture",
        "Trees line the street and the sun is out. A bus is drifting toward us.": "bus",
        "Yes, there is a hazard. A sedan is ahead of us. A tire sits in the middle of the road.": "tire",
        "A pedestrian is visible, but a truck is blocking the lane": "truck",
        "A dog is ahead and there is no other hazard": "dog",
        "People are about, but they are not a concern. A truck has crossed the line.": "truck",
        "There is no hazard from the oncoming car. A branch is ahead.": "fallen_branch",
        "There is a van. It seems to be broken down. A cyclist is on the left.": "truck",
        "A biker is on the left. Further ahead, the road is flooded.": "standing_water",
        "The car in front swerves to avoid a pothole.": "pothole",
        "A truck is ahead and its ladder has fallen": "building_material",
        "Even though the car ahead carries on, a fox is there": "wildlife",
        "There are trees along the road. A pickup is overtaking.": "truck",
        "A coach is in front. However, a girl has left the kerb.": "child",
        "A sedan is merging smoothly. There is a kangaroo.": "wildlife",
        "a pedestrian walking normally": "pedestrian",
    },
    "hints": {
        "an object near a truck": "object",
        "the object looks like a deer": "deer",
        "a dark figure beside a van": "pedestrian",
        "a gizmo fallen from a truck": "object",
    },
}


@pytest.fixture(scope="module")
def on_duckdb() -> Classifier:
    connection = duckdb.connect()
    for statement in hazard_rules.sql_macros().values():
        connection.execute(statement)
    query = "SELECT hazard_category(text), hazard_type(text) FROM unnest(?::VARCHAR[]) AS texts(text)"
    return lambda texts: connection.execute(query, [texts]).fetchall()


def on_polars(texts: Sequence[str | None]) -> Labels:
    frame = pl.DataFrame({"text": texts}, schema={"text": pl.String})
    return frame.select(category=hazard_udf.hazard_category("text"), type=hazard_udf.hazard_type(pl.col("text"))).rows()


@pytest.fixture(params=["duckdb", "polars"])
def classify(request: pytest.FixtureRequest, on_duckdb: Classifier) -> Classifier:
    return on_duckdb if request.param == "duckdb" else on_polars


@pytest.mark.parametrize("rule", CASES)
def test_worked_cases(classify: Classifier, rule: str) -> None:
    expected = {text: (CATEGORY_OF[kind], kind) for text, kind in CASES[rule].items()}
    assert dict(zip(expected, classify(list(expected)), strict=True)) == expected


def test_null_gives_null(classify: Classifier) -> None:
    assert classify([None, "dog"]) == [(None, None), ("animal", "dog")]


def test_each_entry_alone_gives_its_type(classify: Classifier) -> None:
    assert dict(zip(CATEGORY_AND_TYPE, classify(list(CATEGORY_AND_TYPE)), strict=True)) == CATEGORY_AND_TYPE


FRAGMENTS = st.one_of(
    st.text(max_size=4),
    st.sampled_from([" ", ",", ".", "'s", "<noun:animal:dog>", "\N{KELVIN SIGN}id", "\x00", "\n"]),
    st.sampled_from([f" {entry} " for entry, tag in VOCABULARY if ":" not in tag]),
    st.sampled_from([f" {entry} " for entry in CATEGORY_AND_TYPE]),
    st.sampled_from([entry.upper() for entry in CATEGORY_AND_TYPE]),
)


@settings(derandomize=True, deadline=None, max_examples=10, database=None)
@given(st.lists(st.lists(FRAGMENTS, max_size=12).map("".join), min_size=30, max_size=30))
def test_engines_agree_on_any_text(on_duckdb: Classifier, texts: list[str]) -> None:
    labels = on_duckdb(texts)
    assert labels == on_polars(texts)
    assert all(CATEGORY_OF[kind] == category for category, kind in labels)


def test_no_word_has_two_meanings() -> None:
    meanings = defaultdict(set)
    for entry, tag in VOCABULARY:
        for stem in hazard_rules.stems(entry):
            meanings[stem].add(tag)
    assert {stem: tags for stem, tags in meanings.items() if len(tags) > 1} == {}


def test_entries_are_written_as_normalised_text() -> None:
    assert [entry for entry, _ in VOCABULARY if not re.fullmatch(r"[a-z0-9]+( [a-z0-9]+)*", entry)] == []


def test_each_type_is_in_one_known_category() -> None:
    assert all(CATEGORY_OF[kind] == category for category, kind in CATEGORY_AND_TYPE.values())
    assert set(CATEGORY_OF.values()) == set(hazard_rules.CATEGORIES)


def test_each_macro_opens_with_its_description() -> None:
    for name, statement in hazard_rules.sql_macros().items():
        assert re.match(rf"(-- .+\n)+CREATE MACRO {name}\(", statement)


def test_rules_load_no_engine() -> None:
    script = (
        "import runpy, sys; runpy.run_path(sys.argv[1]);print(sorted({'duckdb', 'numpy', 'polars'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, hazard_rules.__file__], text=True) == "[]\n"
