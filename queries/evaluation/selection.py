"""Which frames are meant, and how they are sliced. Whatever works on some frames starts from here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from drivehouse.queries.definitions import load_definition
from drivehouse.queries.errors import DrivehouseError, unknown_name
from drivehouse.queries.sqltext import Connection, expression, fetch_rows, given, kept, literal, quote_name, report_sql

_AGREEMENT = re.compile(r"\bagreement\b", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    splits: tuple[str, ...] = ()  # None means all.
    where: tuple[str, ...] = ()  # Conditions on the columns of samples, all of which must hold.
    by: tuple[str, ...] = ()  # Columns or expressions, whose values are crossed.
    values: Mapping[str, object] = field(default_factory=dict)  # Bound to the $names in `where`.
    wording: str | None = None  # For messages, where `where` is not what the user wrote.

    @property
    def slices(self) -> list[str]:
        """Every row is of one split anyway."""
        return [name for name in dict.fromkeys(self.by) if name.lower() != "split"]

    @property
    def condition(self) -> str:
        in_splits = ["list_contains($splits, split)"] if self.splits else []
        return " AND ".join([*in_splits, *(expression(text, "--where") for text in self.where)]) or "true"

    @property
    def parameters(self) -> dict[str, object]:
        return {**self.values, **({"splits": list(self.splits)} if self.splits else {})}

    @property
    def options(self) -> list[str]:
        """What narrows it, as a message quotes it."""
        stated = [*(f"--split {name}" for name in self.splits), *(f"--where {text}" for text in self.where)]
        return [self.wording] if self.wording else stated


@dataclass(frozen=True)
class Frames:
    """A query for the selected frames: their `keys`, split, and slice, which is a struct of the values of `by`."""

    sql: str
    keys: tuple[
        str, ...
    ]  # As few as tell them apart: none for a whole dataset, up to scene_id, frame, and side or agent.
    parameters: Mapping[str, object] = field(default_factory=dict)

    def of(self, rows: str, side: str = "side") -> str:
        """A query for the selected ones among `rows`, with their split and slice. `side` is its name for that key."""
        same = " AND ".join(f"given.{side if key == 'side' else key} = chosen.{key}" for key in self.keys) or "true"
        return f"SELECT given.*, split, slice\nFROM (\n{rows}\n) AS given\nJOIN (\n{self.sql}\n) AS chosen ON {same}"

    def computed(self, connection: Connection) -> "Frames":
        """Run once, so that whoever reads them gets the same rows, even from a condition such as random() < 0.1."""
        return replace(self, sql=kept(connection, self.sql, self.parameters), parameters={})


def splits_of(connection: Connection, dataset: str) -> list[str | None]:
    listed = fetch_rows(
        connection, f"SELECT DISTINCT split FROM scenes WHERE dataset = {literal(dataset)} ORDER BY ALL"
    )
    return [row["split"] for row in listed]


def select_frames(
    connection: Connection, dataset: str, selection: Selection, *, by_side: bool = False, class_task: str | None = None
) -> Frames:
    """With `by_side`, a row is one of a frame's candidates, whose columns may be named too.

    With `class_task`, the annotators' `agreement` may be named, and a row is then one of a frame's agents.
    """
    of_dataset = f"dataset = {literal(dataset)}"
    splits = splits_of(connection, dataset)
    if unknown := [name for name in selection.splits if name not in splits]:
        raise unknown_name(f"split of {dataset}", unknown[0], filter(None, splits))
    keys: tuple[str, ...] = ("scene_id", "frame")
    if not selection.where and not selection.slices:
        rows, keys = "scenes", ("scene_id",) if len(splits) > 1 else ()
    elif by_side:
        own = _columns(connection, "candidates")
        others = ", ".join(f"samples.{quote_name(name)}" for name in _columns(connection, "samples") if name not in own)
        joined = "candidates JOIN samples USING (dataset, scene_id, frame)"
        rows, keys = f"(SELECT candidates.*, {others} FROM {joined}) AS samples", (*keys, "side")
    elif class_task and _means_annotators_agreement(connection, of_dataset, selection):
        # This also hides another dataset's own field of that name.
        agreed = given(
            report_sql("agreements"),
            items=f"FROM _class_truths({literal(dataset)}, {literal(class_task)})",
            votes=f"FROM intent_votes WHERE {of_dataset} AND task = {literal(class_task)}",
        )
        others = "COLUMNS(lambda name: name NOT IN ('agent', 'agreement'))"
        joined = f"(SELECT {others} FROM samples) JOIN ({agreed}) USING (scene_id, frame)"
        rows, keys = f"(FROM {joined}) AS samples", (*keys, "agent")
    else:
        rows = "samples"
    rows = with_motion(connection, " ".join([*selection.where, *selection.by]), rows, of_dataset)
    parts = [f"by_{number}: {_slice(connection, rows, name)}" for number, name in enumerate(selection.slices)]
    slice_sql = f"{{{', '.join(parts)}}}" if parts else "NULL::BOOLEAN"
    selected = ", ".join([*(keys or ["DISTINCT dataset"]), "split", f"{slice_sql} AS slice"])
    sql = f"SELECT {selected}\nFROM {rows}\nWHERE {of_dataset} AND {selection.condition}"
    return Frames(sql, keys, selection.parameters)


def with_motion(connection: Connection, text: str, rows: str, of_datasets: str, *, has_fields: bool = True) -> str:
    """The relation `rows`, with the columns of `motion` that `text` names, unless it has its own of that name.

    With `has_fields`, such a column is one of samples, which counts only in the datasets that fill it.
    """
    named = set(re.findall(r"\w+", text.lower())).intersection(load_definition("motion").column_notes)
    own = named and named.intersection(map(str.lower, _columns(connection, rows)))
    unfilled = [name for name in sorted(own) if has_fields and not _is_filled(connection, rows, name, of_datasets)]
    if not (added := [*sorted(named - own), *unfilled]):
        return rows
    kept_rows = f"(SELECT * EXCLUDE ({', '.join(unfilled)}) FROM {rows})" if unfilled else rows
    motion = f"SELECT dataset, scene_id, frame, {', '.join(added)} FROM motion WHERE {of_datasets}"
    return f"(FROM {kept_rows} LEFT JOIN ({motion}) USING (dataset, scene_id, frame)) AS samples"


def _is_filled(connection: Connection, rows: str, name: str, of_datasets: str) -> bool:
    counts = f"SELECT dataset, count({name}) AS n FROM {rows} WHERE {of_datasets} GROUP BY ALL ORDER BY n DESC, dataset"
    found = fetch_rows(connection, counts)
    if found and found[0]["n"] and not found[-1]["n"]:
        raise DrivehouseError(
            f"{name} is a column of {found[0]['dataset']}, but in {found[-1]['dataset']} it would be that of the view "
            "motion. Take one dataset at a time."
        )
    return bool(found and found[0]["n"])


def _means_annotators_agreement(connection: Connection, of_dataset: str, selection: Selection) -> bool:
    """A column of that name which the user gave this dataset comes first."""
    if not _AGREEMENT.search(" ".join([*selection.where, *selection.by])):
        return False
    own = f"SELECT 1 FROM samples WHERE {of_dataset} AND agreement IS NOT NULL LIMIT 1"
    return not ("agreement" in _columns(connection, "samples") and fetch_rows(connection, own))


def _columns(connection: Connection, relation: str) -> list[str]:
    return [row["column_name"] for row in fetch_rows(connection, f"DESCRIBE FROM {relation}")]


def _slice(connection: Connection, rows: str, name: str) -> str:
    columns = _columns(connection, rows)
    if name.lower() in map(str.lower, columns):
        return quote_name(name)
    if re.fullmatch(r"\w+", name):
        raise unknown_name("column of samples", name, columns)
    return expression(name, "--by")
