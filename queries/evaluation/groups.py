"""The items behind each row of a report, as arrays."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.evaluation.intervals import Sample, ratio
from drivehouse.queries.metrics import Array
from drivehouse.queries.sqltext import Connection, Row, fetch_rows, literal, quote_name

_ITEMS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Tally:
    key: Row
    key_hash: int
    statuses: Mapping[str, int]  # Items by status, without those that have no truth.
    without_truth: int

    @property
    def items(self) -> int:
        return sum(self.statuses.values())


@dataclass(frozen=True)
class Group:
    key: Row
    statuses: Mapping[str, int]
    columns: Mapping[str, Array]  # One value per item that has a truth. `scene` is a hash of its scene's id.

    @property
    def items(self) -> int:
        return len(self.columns["scene"])

    def count(self, status: str) -> int:
        return self.statuses.get(status, 0)

    def mean(self, column: str) -> float | None:
        """Over the items that have a value."""
        values = self.columns[column][~np.isnan(self.columns[column])]
        return float(values.mean()) if len(values) else None

    def only(self, items: Array) -> "Group":
        return Group(self.key, self.statuses, {name: values[items] for name, values in self.columns.items()})

    @cached_property
    def scenes(self) -> tuple[Array, Array]:
        """The distinct scenes, and each item's position among them. Runs of one scene are sorted as one."""
        scene = self.columns["scene"]
        starts = np.flatnonzero(np.append(True, scene[1:] != scene[:-1]))
        distinct, positions = np.unique(scene[starts], return_inverse=True)
        return distinct, positions.repeat(np.diff(starts, append=len(scene)))

    @cached_property
    def samples(self) -> dict[str, Sample | None]:
        """Those of its figures that were computed so far."""
        return {}

    def sample_of_mean(self, values: Array) -> Sample:
        scenes, positions = self.scenes
        return Sample.of(scenes, {"n": np.bincount(positions), "value": np.bincount(positions, values)}, ratio("value"))


def tally(connection: Connection, items: str, keys: Sequence[str]) -> list[Tally]:
    """Count the rows of the query `items` for each value of `keys`, in their order."""
    names = ", ".join(keys)
    counted = f"SELECT {names}, status, count(*) AS n FROM ({items}) GROUP BY ALL"
    rows = fetch_rows(connection, f"SELECT *, hash({names}) AS key_hash FROM ({counted}) ORDER BY {names}")
    tallies = []
    for _, alike in groupby(rows, lambda row: repr([row[name] for name in keys])):
        by_status = {row["status"]: row for row in alike}
        first = next(iter(by_status.values()))
        statuses = {status: row["n"] for status, row in by_status.items()}
        without_truth = statuses.pop("no_truth", 0)
        tallies.append(Tally({name: first[name] for name in keys}, first["key_hash"], statuses, without_truth))
    if len({each.key_hash for each in tallies}) < len(tallies):  # As an empty list and NULL do.
        raise DrivehouseError("--by cannot tell these values apart. Cast them to text with ::VARCHAR.")
    return tallies


def groups_of(
    connection: Connection, items: str, tallies: Sequence[Tally], columns: Mapping[str, str]
) -> Iterator[Group]:
    """The items of each tally, a few models at a time. `columns` are SQL expressions that are never NULL."""
    batch: list[Tally] = []
    for _, of_model in groupby(sorted(tallies, key=_model), _model):
        batch += of_model
        if sum(each.items for each in batch) >= _ITEMS_AT_ONCE:
            yield from _fetched(connection, items, batch, columns)
            batch = []
    yield from _fetched(connection, items, batch, columns) if batch else ()


def _model(tally: Tally) -> str:
    return str(tally.key["model"])


def _fetched(connection: Connection, items: str, tallies: list[Tally], columns: Mapping[str, str]) -> Iterator[Group]:
    selected = {"key_hash": f"hash({', '.join(tallies[0].key)})", "scene": "hash(scene_id)", **columns}
    fetched = connection.execute(
        f"SELECT {', '.join(f'{sql} AS {quote_name(name)}' for name, sql in selected.items())} FROM ({items}) "
        f"WHERE status <> 'no_truth' AND model IN {literal(sorted(set(map(_model, tallies))))}"
    ).fetchnumpy()
    hashes = np.asarray(fetched.pop("key_hash"))
    order = np.argsort(hashes, kind="stable")
    hashes = hashes[order]
    for each in tallies:
        start = np.searchsorted(hashes, np.uint64(each.key_hash))
        own = order[start : start + each.items]
        rows = slice(own[0], own[-1] + 1) if own[-1] - own[0] < len(own) else own  # Often, nothing need be copied.
        yield Group(each.key, each.statuses, {name: np.asarray(values)[rows] for name, values in fetched.items()})


def number_sql(sql: str) -> str:
    """A column for `groups_of`, in which NULL is NaN."""
    return f"coalesce(({sql})::DOUBLE, 'NaN'::DOUBLE)"
