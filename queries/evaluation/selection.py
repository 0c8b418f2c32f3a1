"""Which frames a leaderboard or comparison covers, and how they are sliced."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from drivehouse.queries.errors import DrivehouseError, unknown_name
from drivehouse.queries.labels import CROSSING_TRUTHS, TASKS
from drivehouse.queries.sqltext import Connection, expression, fetch_rows, quote_name


@dataclass(frozen=True)
class Selection:
    task: str | None = None
    truth: str | None = None
    where: str | None = None
    hard: bool = False
    by: str | None = None
    horizon_s: float | None = None
    k: int | None = None
    common: bool = False
    equals: Mapping[str, object] = field(default_factory=dict)  # Columns of samples and their values, bound.

    def __post_init__(self) -> None:
        if self.task not in (None, *TASKS):
            raise unknown_name("task", str(self.task), TASKS)
        if self.truth not in (None, *CROSSING_TRUTHS):
            raise unknown_name("truth", str(self.truth), CROSSING_TRUTHS)
        if self.horizon_s is not None and not 0 < self.horizon_s < float("inf"):
            raise DrivehouseError("--horizon must be a number of seconds above 0.")
        if self.k is not None and self.k < 1:
            raise DrivehouseError("--k must be 1 or more.")

    @property
    def narrows(self) -> bool:
        return bool(self.where or self.equals or self.hard or self.by)


def select_frames(connection: Connection, dataset: str, selection: Selection) -> None:
    """Create the temporary table _selected_frames: scene_id, frame and slice."""
    equals = dict(selection.equals)
    conditions = [f"{_column(connection, name)} IS NOT DISTINCT FROM ?" for name in equals]
    conditions += ["difficulty = 'hard'"] if selection.hard else []
    conditions += [expression(selection.where, "--where")] if selection.where else []
    by = selection.by
    slice_sql = "NULL::VARCHAR" if not by else _column(connection, by, may_be_expression=True)
    connection.execute(
        f"CREATE OR REPLACE TEMP TABLE _selected_frames AS SELECT scene_id, frame, {slice_sql} AS slice "
        f"FROM samples WHERE {' AND '.join(['dataset = ?', *conditions])}",
        [dataset, *equals.values()],
    )


def _column(connection: Connection, name: str, *, may_be_expression: bool = False) -> str:
    columns = [row["column_name"] for row in fetch_rows(connection, "DESCRIBE samples")]
    if name.lower() in map(str.lower, columns):
        return quote_name(name)
    if may_be_expression and not re.fullmatch(r"\w+", name):
        return expression(name, "--by")
    raise unknown_name("column of samples", name, columns)
