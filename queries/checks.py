"""Data checks. Each is a query for offending rows in sql/checks/, whose opening comment also gives:

level: the status when there are such rows. applies: a query for the datasets that it can say anything about.
"""

from dataclasses import dataclass
from functools import cache

from drivehouse.queries.sqlfile import Header
from drivehouse.queries.sqltext import SQL_FOLDER, Connection, Row, fetch_rows


@dataclass(frozen=True)
class Check:
    name: str
    description: str
    level: str  # failed (integrity is broken), warning or partial.
    applies_sql: str
    offenders_sql: str  # It has a column dataset, and may use the parameter $dataset.

    def datasets(self, connection: Connection) -> list[str]:
        return sorted(row["dataset"] for row in fetch_rows(connection, self.applies_sql))

    def offenders(self, connection: Connection, dataset: str, limit: int) -> tuple[int, list[Row]]:
        """How many rows offend, and the first of them."""
        rows = fetch_rows(
            connection,
            f"SELECT *, count(*) OVER () AS _all FROM ({self.offenders_sql}\n) WHERE dataset = $dataset "
            f"ORDER BY ALL LIMIT {limit:d}",
            {"dataset": dataset},
        )
        return max((row.pop("_all") for row in rows), default=0), rows


@cache
def sql_checks() -> tuple[Check, ...]:
    checks = []
    for path in sorted((SQL_FOLDER / "checks").glob("*.sql")):
        sql = path.read_text(encoding="utf-8")
        header = Header.of(sql)
        checks.append(Check(path.stem, header.description, header.settings["level"], header.settings["applies"], sql))
    return tuple(checks)
