"""What every kind of task provides, and the steps that all of them share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from drivehouse.queries.evaluation.intervals import Array, Totals
from drivehouse.queries.evaluation.selection import Selection, select_frames
from drivehouse.queries.sqltext import Connection, Row, fetch_rows, literal, quote_name


@dataclass(frozen=True)
class Group:
    """The items that share one row of output, summed within each of their scenes."""

    key: Row
    scenes: Array  # A hash of each scene's id.
    totals: Totals

    def sum(self, name: str) -> float:
        return float(self.totals[name].sum())

    def count(self, name: str) -> int:
        return round(self.sum(name))

    def mean(self, name: str, over: str = "n") -> float | None:
        return self.sum(name) / self.sum(over) if self.sum(over) else None

    def scored(self) -> "Group":
        """Without the scenes that have nothing to score, which are no evidence for an interval."""
        kept = self.totals["n"] > 0
        return Group(self.key, self.scenes[kept], {name: values[kept] for name, values in self.totals.items()})


class Scoring(ABC):
    """One task on one dataset.

    Its items have the columns model, board, scene_id, frame, item, status and value. A board is a variant or
    a truth: figures on different boards are never pooled. Items whose status is no_truth are only counted.
    """

    metric: str  # The mean of `value`, by which models are ranked.
    is_share: bool  # A share of right answers, where more is better; otherwise an error, where less is.
    board_name: str
    no_truth_means: str = ""

    def __init__(self, connection: Connection, dataset: Row, task: str, selection: Selection) -> None:
        self.connection, self.dataset, self.task, self.selection = connection, dataset, task, selection

    def baselines(self) -> tuple[str, ...]:
        """The models that are listed without being submitted."""
        return ()

    @abstractmethod
    def items_sql(self) -> str:
        """A query for the items of all frames."""

    def completed_sql(self) -> str:
        """A query that completes the selected items, which are in the view _selected."""
        return "FROM _selected"

    @abstractmethod
    def totals(self) -> Mapping[str, str]:
        """What to sum over items, by name."""

    @abstractmethod
    def measure(self, group: Group) -> Row:
        """The figures of one leaderboard row."""

    @abstractmethod
    def notes(self) -> list[str]:
        """The definitions that the figures rest on."""

    def passes(self) -> list[str]:
        """Conditions on scene_id that split the items into parts, to be scored in turn."""
        return ["true"]

    def all_totals(self) -> dict[str, str]:
        scored = {"n": "1", "ok": "status = 'ok'", "value": "value", **self.totals()}
        sums = {name: f"CASE WHEN status <> 'no_truth' THEN {sql} END" for name, sql in scored.items()}
        return sums | {"no_truth": "status = 'no_truth'"}

    def sections(self, groups: Sequence[Group]) -> dict[str, list[Row]]:
        return {}

    def select_items(self, models: Sequence[str] | None = None, *, materialise: bool = False) -> None:
        """Create _items: the selected items, with their slice. A view streams; a table can be read twice."""
        items = f"({self.items_sql()}\n)"
        selected = f"SELECT *, NULL::VARCHAR AS slice FROM {items}"
        if self.selection.narrows:
            select_frames(self.connection, self.dataset["dataset"], self.selection)
            selected = f"FROM {items} JOIN _selected_frames USING (scene_id, frame)"
        if models:
            selected += f" WHERE model IN {literal(list(models))}"
        if self.selection.common:
            selected += (
                " QUALIFY bool_and(status IN ('ok', 'no_truth')) OVER (PARTITION BY board, scene_id, frame, item)"
            )
        self.connection.execute(f"CREATE OR REPLACE TEMP VIEW _selected AS {selected}")
        completed = self.completed_sql()
        if materialise:
            self.connection.execute(f"CREATE OR REPLACE TEMP TABLE _stored_items AS {completed}")
        self.connection.execute(
            f"CREATE OR REPLACE TEMP VIEW _items AS {'FROM _stored_items' if materialise else completed}"
        )

    def labels(self, key: Row) -> Row:
        """The output columns that say which board and slice a row is about."""
        by = self.selection.by
        board = {self.board_name: key["board"]} if key["board"] is not None else {}
        return {
            "dataset": self.dataset["dataset"],
            **board,
            **({"slice": key["slice"]} if by and "slice" in key else {}),
        }


def sum_by_scene(
    connection: Connection,
    relation: str,
    keys: Sequence[str],
    totals: Mapping[str, str],
    passes: Sequence[str] = ("true",),
) -> list[Group]:
    """Group a relation's rows by `keys`, and sum each of the `totals` within every scene of a group."""
    key_sql = ", ".join(keys)
    sums = ", ".join(f"coalesce(fsum(({sql})::DOUBLE), 0) AS {quote_name(name)}" for name, sql in totals.items())
    for number, condition in enumerate(passes):
        connection.execute(
            f"{'INSERT INTO _scene_totals' if number else 'CREATE OR REPLACE TEMP TABLE _scene_totals AS'} "
            f"SELECT {key_sql}, hash(scene_id) AS scene, {sums} FROM {relation} WHERE {condition} "
            f"GROUP BY {key_sql}, scene_id"
        )
    sizes = fetch_rows(
        connection, f"SELECT {key_sql}, count(*) AS scenes FROM _scene_totals GROUP BY ALL ORDER BY {key_sql}"
    )
    columns: dict[str, Any] = connection.execute(
        f"SELECT * EXCLUDE ({key_sql}) FROM _scene_totals ORDER BY {key_sql}, scene"
    ).fetchnumpy()
    groups, start = [], 0
    for key in sizes:
        end = start + key.pop("scenes")
        own = {name: np.asarray(values[start:end]) for name, values in columns.items()}
        groups.append(Group(key, own.pop("scene"), own))
        start = end
    return groups


def tidy(rows: Sequence[Row], by: str | None = None) -> list[Row]:
    """Give all rows the same columns, and name the slice after its column.

    Rounding hides the order in which threads happened to add, so equal figures are equal.
    """
    names: list[str] = []
    for row in rows:
        position = 0
        for name in row:
            if name not in names:
                names.insert(position, name)
            position = names.index(name) + 1
    slice_name = by if by and by not in names else "slice"
    return [{slice_name if name == "slice" else name: rounded(row.get(name)) for name in names} for row in rows]


def rounded(value: Any) -> Any:
    return round(value, 10) + 0.0 if isinstance(value, float) else value
