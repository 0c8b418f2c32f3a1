"""The steps that classify a hazard description, as data that DuckDB and Polars both run.

    text       Behind a parked van, two dogs!
    normalise  . behind a parked van , two dog .
    tag        <period><beside><a><parked><noun:vehicle:truck><comma><a><noun:animal:dog><period>
    parse      animal:dog

Patterns keep to what RE2 and Rust's regex share, so there is no look-around. The vocabulary defines the tags.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

CATEGORIES: tuple[str, ...] = ("debris", "vulnerable_road_user", "animal", "vehicle", "environment", "other")
UNKNOWN_TAG = "<word>"


class Rewrite(NamedTuple):
    """Replace every match. The replacement names groups as \\1, \\2 and so on."""

    pattern: str
    replacement: str


# The engines disagree on case and word boundaries outside ASCII, so these run before lower-casing.
TO_ASCII = (
    Rewrite(r"[\x{2018}\x{2019}]", "'"),
    Rewrite(r"[\x{C0}-\x{24F}]", "x"),  # an accented letter must not split its word
    Rewrite(r"[:()\x{2013}\x{2014}]| -+ ", ","),
    Rewrite(r"[;!?\n]", "."),
    Rewrite(r"[^A-Za-z0-9',.]+", " "),
)

_PLURAL_S = Rewrite(r"([a-z]{2}[a-rt-z])s\b", r"\1")
TO_STEMS = (
    Rewrite(r"n't\b|\bcannot\b", " not"),
    Rewrite(r"'s\b|'|\bdoes\b", ""),  # "does" would become a doe
    _PLURAL_S,
    Rewrite(r" +", " "),
    Rewrite(r"^", "."),  # so that no text is without a token
)


def _any_of(*tags: str) -> str:
    return f"(?:<(?:{'|'.join(tags)})>)"


_NAMED = _any_of("noun:[a-z_:]+", "ride:[a-z_:]+")
_VEHICLE = _any_of("noun:vehicle:[a-z_:]+", "the_car")
_PERSON = _any_of("noun:vulnerable_road_user:(?:pedestrian|child|road_worker)", "rider")
_ADJECTIVES = _any_of("word", "parked", "discarded", "threat", "normal", "hint:[a-z_:]+") + "*"
_OPENING = _any_of("a", "the") + "?" + _ADJECTIVES  # a noun phrase up to its head
_PREPOSITION = _any_of("beside", "on", "fallen_from")
_SAME_CLAUSE = _any_of("word", "be", "a", "the", "with", "place", "beside", "on", "ahead", "hint:[a-z_:]+") + "*"
_STREET_SCENE = "vehicle:[a-z_:]+|environment:fallen_tree"
_UPRIGHT = _any_of("ride:[a-z_:]+", "noun:environment:roadworks")  # debris once knocked over
_DENIED = _any_of("[a-z]+:[a-z_:]+", "hazard", "rider")
_WITHIN = "(?:<(?:[^p]|p[^e])[^>]*>)"  # any tag but a period
_PERIOD = "<period[a-z_]*>"
_UNNAMED = _any_of(  # more of a clause, with no other noun in it
    *("word", "be", "a", "the", "with", "of", "beside", "into", "on", "ahead", "parked", "riding", "ego"),
    *("place", "way", "aside", "hint:[a-z_:]+"),
)
_NOT_STREET = "(?:debris|animal|vulnerable_road_user|environment):"

_COMPOUNDS = (
    Rewrite("<threat:", "<threat><hint:"),
    # "a car-sized rock", "tree-lined"
    Rewrite(f"{_NAMED}<sized>", "<word>"),
    # "tire debris" is a tire, and "a piece of a car" is no car.
    Rewrite("(<noun:debris:[a-z_:]+>)<noun:debris:object>", r"\1"),
    Rewrite(f"<[a-z]+:debris:object><of>{_OPENING}<noun:vehicle:[a-z_:]+>", "<noun:debris:vehicle_part>"),
    # "scooter rider", "a man on a bike"
    Rewrite(f"<ride:([a-z_:]+)>(?:{_PERSON}|<noun:vehicle:car>)", r"<noun:\1>"),
    Rewrite(
        f"{_PERSON}{_ADJECTIVES}(?:<be>)?(?:<on>|<riding>|<beside>|<into>)+{_OPENING}<ride:([a-z_:]+)>", r"<noun:\1>"
    ),
    Rewrite("<rider>", "<noun:vulnerable_road_user:cyclist>"),
    # The last noun is the head: "truck tire", "street dog".
    Rewrite(f"(?:{_NAMED}|<the_car>)+({_NAMED})", r"\1"),
    Rewrite(f"(?:<place>|<way>|<aside>)({_NAMED})", r"<word>\1"),
    # "a deer warning sign", "a family of ducks"
    Rewrite(f"{_NAMED}<sign>", "<sign>"),
    Rewrite(f"{_PERSON}<of>({_ADJECTIVES}<noun:animal:)", r"\1"),
)

# A sentence's kind goes into the period before it. The words that gave it away then become plain ones.
_SENTENCES = (
    # "A van is ahead. It is reversing."
    Rewrite("<period><it>", "<stop><it>"),
    # "The van poses no risk", "no hazard from the van", "is not blocking the lane", "is not driving normally"
    Rewrite("<no>(?:<see>|<word>|<a>|<be>)*<hazard>", "<no><hazard>"),
    Rewrite(
        f"(?:{_NAMED}|<the_car>)(?:{_UNNAMED}|<normal>|(?:<comma>|<stop>|<but>|<and>)+<it>|<and>|<but>)*<no><hazard>",
        "<all_clear>",
    ),
    Rewrite(f"<no><because_of>{_OPENING}(?:{_NAMED}|<the_car>)", "<all_clear>"),
    Rewrite("<no>(?:<word>|<be>)*<normal>", "<suddenly>"),
    Rewrite("<no>(?:<be>)?(?:<threat>|<beside><the><way>)((?:<the>|<ego>|<way>|<comma>|<period>|$))", r"<normal>\1"),
    Rewrite("<threat>((?:<hint:[a-z_:]+>)?<normal>)", r"\1"),  # "merging smoothly"
    # "Cars and vans are moving normally", unless it goes on "... and swerves".
    Rewrite(f"<normal>((?:{_UNNAMED}|<and>|<but>|<comma>|<stop>|<it>)*(?:<threat>|<suddenly>))", r"<hedge>\1"),
    Rewrite(f"<hedge>({_WITHIN}*?<a>{_ADJECTIVES}<(?:noun|ride|hint):)", r"<normal>\1"),
    Rewrite(
        f"(?:{_NAMED}<and>{_OPENING})?<(?:noun|ride):([a-z_:]+)>{_UNNAMED}*(?:<and>{_UNNAMED}*)?<normal>",
        r"<scenery:\1><stop>",
    ),
    # "The car ahead swerves to avoid a dog", "A van is ahead and its ladder has fallen"
    Rewrite(
        f"(?:<the_car>|<the>{_ADJECTIVES}<noun:vehicle:[a-z_:]+>)(?:{_UNNAMED}|<threat>|<suddenly>|<stop>)*<reacts_to>"
        f"((?:<stop>|<be>)*{_OPENING}(?:<of>{_ADJECTIVES})?<(?:noun|ride):)",
        r"<threat>\1",
    ),
    Rewrite(
        f"{_VEHICLE}{_UNNAMED}*<and>({_OPENING}<noun:debris:[a-z_]+>(?:<be>)*(?:<discarded>|<fallen_from>))", r"\1"
    ),
    # "Although the van carries on, a fox is there"
    Rewrite(
        f"<period>(?:<word>)?<but>{_OPENING}{_VEHICLE}(?:{_UNNAMED}|<stop>)*<comma>((?:<stop>|<be>)*{_OPENING}{_NAMED})",
        r"<period>\1",
    ),
    # "..., but a dog" and "However, a dog" turn to the hazard.
    Rewrite(f"<but>((?:<comma>|<stop>|<be>)*<a>{_ADJECTIVES}<(?:noun|ride|hint):)", r"<period_threat><but>\1"),
    Rewrite(
        f"<period>({_WITHIN}*?(?:<threat>|<suddenly>|<because_of>|<fallen_from>|<discarded>|<sheds>"
        f"|<into>(?:<the>|<word>|<place>|<hint:[a-z_:]+>)*(?:<way>|<ego>)"
        f"|<(?:noun|ride|hint):{_NOT_STREET}[a-z_]+>(?:{_UNNAMED}|<stop>)*?(?:<beside>|<on>)(?:<the>|<word>|<ego>|<place>)*<way>"
        f"|<way>(?:<ahead>|<comma>|<stop>)*(?:<be>)+(?:<a>)?{_ADJECTIVES}<noun:{_NOT_STREET}"
        f"|(?:<a>|<the>)(?:<word>)*<hazard>))",
        r"<period_threat>\1",
    ),
    Rewrite(f"<period>({_WITHIN}*?<aside>)", r"<period_aside>\1"),
    Rewrite("<threat>|<normal>|<hedge>|<reacts_to>", "<word>"),
    Rewrite("<other>", "<see>"),
    Rewrite("<suddenly>", "<stop>"),
    Rewrite("<into>", "<beside>"),
    Rewrite("<way>|<aside>", "<place>"),
)

_NOT_THERE = (
    # "No hazard, the cars are parked": nothing counts until a "but".
    Rewrite("^(?:<[a-z_]+>)*?<no>(?:<see>|<word>|<a>)*<hazard>(?:.*?<but>|.*)", "<stop>"),
    # "no cars, cyclists or animals", "I do not see a dog"
    Rewrite(
        f"<no>(?:<see>)*(?:<a>)?{_ADJECTIVES}{_DENIED}"
        f"(?:(?:<comma>{_ADJECTIVES}{_DENIED})*(?:<comma>)?<or>{_OPENING}{_DENIED})*",
        "<stop>",
    ),
    # "the car should brake" speaks of the ego car; "the car ahead" does not.
    Rewrite("(?:<the_car>|<noun:vehicle:car>)<should>", "<ego>"),
    Rewrite("<the_car><ahead>", "<the><noun:vehicle:car>"),
)

_CHANGES_OF_KIND = (
    # "a bicycle lying in the lane", "a detached door"
    Rewrite(
        f"<discarded>{_ADJECTIVES}{_UPRIGHT}|{_UPRIGHT}(?:<be>)*(?:<discarded>|<fallen_from>)",
        "<noun:debris:object>",
    ),
    Rewrite(
        "<discarded>(?:<word>)*<noun:vehicle:open_door>|<noun:vehicle:open_door>(?:<be>)?<discarded>",
        "<noun:debris:vehicle_part>",
    ),
    Rewrite("<ride:", "<noun:"),
    # "a truck winch lying in the lane": the unknown word is the head.
    Rewrite("<noun:vehicle:(?:car|truck)><word>(?:<discarded>|<fallen_from>)", "<hint:debris:vehicle_part>"),
    # "logs fallen from a truck"
    Rewrite(
        "<noun:environment:(?:fallen_tree|rockfall|slippery_surface)>(?:<word>|<stop>|<be>)*"
        f"<fallen_from>{_OPENING}{_VEHICLE}",
        "<noun:debris:spilled_load>",
    ),
    # "a driver getting out"
    Rewrite(
        "<noun:vehicle:car>(?:<be>)*(?:<on_foot>|<hint:vulnerable_road_user:pedestrian>)",
        "<noun:vulnerable_road_user:pedestrian>",
    ),
)

_SCENERY = (
    # "... The main hazard is the dog" overrules what came before.
    Rewrite(f"^.*<hazard>(?:<word>|<ahead>|<stop>)*(?:<be>|<comma>)+({_OPENING}{_NAMED})", r"\1"),
    # "The truck is far off, but a dog is near"
    Rewrite(f"^(?:<[a-z_]+>)*{_VEHICLE}(?:<[a-z_]+>)*<but>(?:<stop>|<be>)*(<a>{_ADJECTIVES}<noun:)", r"\1"),
    # "a truck shedding boxes", "a van hides a child", "a ball followed by a child"
    Rewrite(f"{_VEHICLE}(?:<word>|<be>|<ahead>|<beside><ego>)*<sheds>({_OPENING}<noun:(?:debris|environment):)", r"\1"),
    Rewrite(f"<noun:(?:{_STREET_SCENE})>{_SAME_CLAUSE}(?:<comma>)?<hides>({_OPENING}<noun:)", r"\1"),
    Rewrite(
        f"<noun:debris:ball>(?:{_SAME_CLAUSE}<comma>)?{_SAME_CLAUSE}"
        f"(?:<chased_by>{_OPENING}({_PERSON})|({_PERSON})(?:<word>)*<chased_by>)",
        r"\1\2",
    ),
    # "A bus has stopped and a boy runs out from behind it"
    Rewrite(
        "<noun:vehicle:[a-z_:]+>((?:<[a-z_]+>)*<noun:(?:vulnerable_road_user|animal):[a-z_:]+>"
        "(?:<[a-z_]+>|<hint:[a-z_:]+>)*<beside><it>)",
        r"<word>\1",
    ),
    # "There is a bus on the right, and a boy is crossing": the bus is only given a place.
    Rewrite(
        "<be><a>(?:<word>)?<noun:vehicle:[a-z_:]+><on><the><place>(?:<comma>|<and>|<period[a-z_]*>|<stop>|<be>)+"
        f"({_OPENING}<noun:)",
        r"<stop>\1",
    ),
    # "a passing truck" holds no preposition.
    Rewrite("(<a>|<the>)<beside>", r"\1<word>"),
    # "behind a van", "to the left of the bus", "between a car and a truck"
    Rewrite("<place><of>", "<beside>"),
    Rewrite(
        f"({_PREPOSITION}(?:{_OPENING}<of>)?{_OPENING})<noun:([a-z_:]+)>"
        f"(?:<and>{_OPENING}<noun:vehicle:[a-z_:]+>(<comma>))?",
        r"\1<scenery:\2>\3",
    ),
    # "behind a van's open door"
    Rewrite("(<scenery:vehicle:[a-z_:]+>)(?:<word>)*<noun:vehicle:open_door>", r"\1"),
    # "a street with trees and cars", "on a wet road"
    Rewrite(
        f"<place><with>(?:<parked>)?<noun:({_STREET_SCENE})>(?:<and>(?:<parked>)?<noun:(?:{_STREET_SCENE})>)?",
        r"<scenery:\1>",
    ),
    Rewrite("<on>(?:<a>|<the>)?(?:<word>)*<hint:(environment:[a-z_:]+)>", r"<scenery:\1>"),
    Rewrite("<the_car>", "<scenery:vehicle:car>"),
    # A parked car is scenery until it pulls out.
    Rewrite("<parked>(<noun:vehicle:[a-z_:]+>(?:<be>|<stop>)*<hint:vehicle:)", r"\1"),
    Rewrite(
        "<parked>(?:<word>)*<noun:(vehicle:[a-z_:]+)>|<noun:(vehicle:[a-z_:]+)>(?:<be>)?<parked>",
        r"<scenery:\1\2>",
    ),
    # "Heavy rain, cyclist ahead"
    Rewrite(
        f"<noun:environment:weather>{_SAME_CLAUSE}(?:<comma>|{_PERIOD}|<and>)",
        "<hint:environment:weather><stop>",
    ),
)

_MAIN_SENTENCE = (
    # "People walk on the pavement. A van is ahead."
    Rewrite(f"<period_aside>{_WITHIN}*((?:{_PERIOD}{_WITHIN}*)*?<period(?:_threat)?>{_WITHIN}*<noun:)", r"\1"),
    # "A cyclist is ahead. A van swerves into our lane."
    Rewrite(f"^.*?(<period_threat>{_WITHIN}*(?:<noun:|<hint:(?:debris|animal):|<discarded>|<fallen_from>))", r"\1"),
    # "An object lies in the lane. The van ahead slows down."
    Rewrite(
        f"^(<period_threat>{_WITHIN}*<hint:{_NOT_STREET}.*?<period>{_WITHIN}*?)<noun:vehicle:", r"\1<scenery:vehicle:"
    ),
    # "A van is ahead. There is a dog." Of the things in a street, a vehicle or a tree says least.
    Rewrite(
        f"^(?:<period(?:_aside)?>(?:<[a-z_]+>|<(?:hint|scenery):[a-z_:]+>|<noun:(?:{_STREET_SCENE})>)*)"
        f"(<period>{_WITHIN}*?<noun:{_NOT_STREET})",
        r"\1",
    ),
)

# The first of these to match leaves no tag for the others.
_CHOICE = (
    Rewrite("^.*?<noun:([a-z_:]+)>.*", r"\1"),
    Rewrite("^.*<all_clear>.*", "other:other"),
    Rewrite("^.*?<hint:((?:animal|vulnerable_road_user):[a-z_:]+)>.*", r"\1"),
    Rewrite("^.*?<hint:((?:debris|environment):[a-z_:]+)>.*", r"\1"),
    Rewrite("^.*(?:<discarded>|<fallen_from>).*", "debris:object"),
    Rewrite("^.*?<hint:([a-z_:]+)>.*", r"\1"),
    Rewrite("^.*?<scenery:((?:animal|vulnerable_road_user|environment|debris):[a-z_:]+)>.*", r"\1"),
    Rewrite("^.*?<scenery:([a-z_:]+)>.*", r"\1"),
    Rewrite("^<.*", "other:other"),
)

# Order matters: each rewrite sees what the earlier ones left.
PARSE = _COMPOUNDS + _SENTENCES + _NOT_THERE + _CHANGES_OF_KIND + _SCENERY + _MAIN_SENTENCE + _CHOICE


# Two long strings stand in for a map, which DuckDB 1.5 would rebuild for each token.
# The one-item list hides the nested rewrites from the optimiser, which is slow on deep expressions.
# The CASE skips all work for NULL text.
_MACROS = {
    "_hazard_tags": """
-- A description as a string of word tags, such as <a><noun:animal:dog>.
CREATE MACRO _hazard_tags(text) AS list_aggregate(list_select(
    string_split({unknown_tag} || '|' || {tags}, '|'),
    list_transform(
        regexp_extract_all({normalised}, {token_pattern}),
        lambda token: 1 + coalesce(list_position(string_split({tokens}, '|'), token), 0)
    )
), 'string_agg', '')""",
    "_hazard_parse": """
-- The category:type of the hazard in a string of word tags.
CREATE MACRO _hazard_parse(tags) AS list_transform([tags], lambda sentence: {parsed})[1]""",
    "hazard_type": """
-- The kind of hazard that a description names, such as child, mattress or pothole; else 'other'.
CREATE MACRO hazard_type(text) AS
CASE WHEN text IS NOT NULL THEN split_part(_hazard_parse(_hazard_tags(text)), ':', 2) END""",
    "hazard_category": """
-- The category of hazard that a description names: debris, vulnerable_road_user, animal, vehicle, environment
-- or other. Scenery does not count: 'a child behind a parked car' is no vehicle.
CREATE MACRO hazard_category(text) AS
CASE WHEN text IS NOT NULL THEN split_part(_hazard_parse(_hazard_tags(text)), ':', 1) END""",
}


def vocabulary() -> Iterator[tuple[str, str]]:
    """Each entry of the vocabulary file, with its tag."""
    source = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))
    lists = {f"<{role}>": entries for role, entries in source["grammar"].items()}
    for category, types in source["types"].items():
        for name, roles in types.items():
            for role, entries in roles.items():
                lists[f"<{role.removesuffix('s')}:{category}:{name}>"] = entries
    for tag, entries in lists.items():
        for entry in entries.split(","):
            yield entry.strip(), tag


def stems(entry: str) -> list[str]:
    """What normalising leaves of an entry and, where that differs, of its plural."""
    forms = [entry]
    if entry.endswith(("ss", "us", "x", "ch", "sh")):
        forms.append(entry + "es")
    elif entry.endswith("y") and entry[-2] not in "aeiou":
        forms.append(entry[:-1] + "ies")
    elif len(entry) == 2 and entry.endswith("v"):  # "rvs" is too short to lose its s
        forms.append(entry + "s")
    return [re.sub(*_PLURAL_S, form) if "s" in form else form for form in forms]


@cache
def tags() -> dict[str, str]:
    """The tag of each known token."""
    known = {stem: tag for entry, tag in vocabulary() for stem in stems(entry)}
    return {",": "<comma>", ".": "<period>", **known}


@cache
def token_pattern() -> str:
    """Matches a known phrase, else a word or a punctuation mark."""
    # In reverse order a phrase precedes its own prefixes, and RE2 can merge what neighbours share.
    phrases = sorted((token for token in tags() if " " in token), reverse=True)
    return rf"(?:{'|'.join(phrases)})\b|[a-z0-9]+|[,.]"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _rewritten(sql: str, rewrites: tuple[Rewrite, ...]) -> str:
    for pattern, replacement in rewrites:
        sql = f"regexp_replace({sql}, {_literal(pattern)}, {_literal(replacement)}, 'g')"
    return sql


def sql_macros() -> dict[str, str]:
    """Each macro's CREATE statement by name, in dependency order."""
    generated = {
        "normalised": _rewritten(f"lower({_rewritten('text::VARCHAR', TO_ASCII)})", TO_STEMS),
        "token_pattern": _literal(token_pattern()),
        "tokens": _literal("|".join(tags())),
        "tags": _literal("|".join(tags().values())),
        "unknown_tag": _literal(UNKNOWN_TAG),
        "parsed": _rewritten("sentence", PARSE),
    }
    return {name: statement.strip().format_map(generated) for name, statement in _MACROS.items()}
