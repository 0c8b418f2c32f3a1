"""A page's query: a file of sql/, then steps that count it or pick from it.

A chart counts the rows of a query, and a click on a bar lists the same rows, so the two cannot disagree.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from textwrap import indent

from drivehouse.queries.definitions import load_definition
from drivehouse.queries.evaluation.scoring import Warehouse
from drivehouse.queries.sqltext import literal, quote_name

FRAME_KEY = ("dataset", "scene_id", "frame")
MATCHING_TABLE = "matching_frames"
_PARAMETER = re.compile(r"""'[^']*'|"[^"]*"|--.*|\$(\w+)""")  # A $ within quotes or a comment is only text.


@dataclass(frozen=True)
class FreeFilter:
    """A condition on samples that came from the browser. Only the sandbox runs it."""

    datasets: tuple[str, ...]
    condition: str


@dataclass(frozen=True)
class Query:
    steps: tuple[tuple[str, str], ...] = ()  # Named; each may read those before it.
    values: Mapping[str, object] = field(default_factory=dict)
    free_filter: FreeFilter | None = None
    # Gives faster SQL for the first step's rows, which only that session can run. The step's own is for the user.
    shortcut: Callable[[Warehouse], str] | None = None
    needs_shortcut: bool = False  # Plain SQL cannot give its rows, so there is none to show.
    occasion: Mapping[str, object] = field(default_factory=dict)  # What the Frame page is told of one of its rows.

    @property
    def name(self) -> str:
        return self.steps[-1][0]

    @property
    def sql(self) -> str:
        *earlier, (_, last) = self.steps
        if earlier and re.search(r"^WITH\b", last, re.MULTILINE):
            earlier, last = list(self.steps), f"FROM {self.name}"
        tables = ",\n".join(f"{name} AS (\n{indent(sql.strip(), '    ')}\n)" for name, sql in earlier)
        return f"WITH {tables}\n{last.strip()}" if earlier else last.strip()

    @property
    def parameters(self) -> dict[str, object]:
        return {name: self.values[name] for name in _PARAMETER.findall(self.sql) if name in self.values}

    @property
    def standalone_sql(self) -> str:
        """The same query with its values written out, for the user to read and run. It is never run from here."""
        free = self.free_filter
        sql = replace(self, steps=((MATCHING_TABLE, "<free filter>"), *self.steps)).sql if free else self.sql
        sql = _PARAMETER.sub(
            lambda found: _written(self.values[found[1]]) if found[1] in self.values else found[0], sql
        )
        if free is None:
            return sql
        kept = f"dataset IN {literal(free.datasets)} AND (\n        {free.condition}\n    )"
        moving = set(re.findall(r"\w+", free.condition.lower())).intersection(load_definition("motion").column_notes)
        rows = "samples LEFT JOIN motion USING (dataset, scene_id, frame)" if moving else "samples"
        return sql.replace("<free filter>", f"SELECT dataset, scene_id, frame FROM {rows} WHERE {kept}", 1)

    def as_run_in(self, session: Warehouse) -> "Query":
        if self.shortcut is None:
            return self
        return replace(self, steps=((self.steps[0][0], self.shortcut(session)), *self.steps[1:]), shortcut=None)

    def then(self, name: str, sql: str | None = None, /, **values: object) -> "Query":
        """Add a step: this SQL, which must be the program's own, or else the file of that name."""
        return replace(
            self,
            steps=(*self.steps, (name, sql or _file_sql(name))),
            values={**self.values, **values},
        )

    def counted(self, *columns: str) -> "Query":
        names = ", ".join(map(quote_name, columns))
        return self.then("counted", f"SELECT {names}, count(*) AS n FROM {self.name} GROUP BY ALL ORDER BY ALL")

    def picked(self, wanted: Mapping[str, object]) -> "Query":
        """The rows with these values, which are bound."""
        step = len(self.steps)
        values = {f"pick_{step}_{position}": value for position, value in enumerate(wanted.values())}
        tests = [
            f"{quote_name(column)} IS NOT DISTINCT FROM ${name}" for column, name in zip(wanted, values, strict=True)
        ]
        return (
            self.then(f"picked_{step}", f"FROM {self.name} WHERE {' AND '.join(tests)}", **values) if wanted else self
        )

    def ordered(self, order: str) -> "Query":
        return self.then("ordered", f"FROM {self.name} ORDER BY {order}")

    def first(self, rows: int, order: str = "dataset, scene_id, frame") -> "Query":
        return self.then("first_rows", f"FROM {self.name} ORDER BY {order} LIMIT $most_rows", most_rows=rows)

    def total(self) -> "Query":
        return self.then("total", f"SELECT count(*) AS n FROM {self.name}")


def query(name: str, /, **values: object) -> Query:
    return Query().then(name, None, **values)


def rows_of_frame(table: str, dataset: str, scene_id: str, frame: int) -> Query:
    return (
        Query()
        .then("stored", f"FROM {quote_name(table)}")
        .picked(dict(zip(FRAME_KEY, (dataset, scene_id, frame), strict=True)))
    )


def _written(value: object) -> str:
    return repr(value) if isinstance(value, float) and abs(value) < float("inf") else literal(value)


@cache
def _file_sql(name: str) -> str:
    return (Path(__file__).parent / "sql" / f"{name}.sql").read_text(encoding="utf-8")
