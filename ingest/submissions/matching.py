"""Matches staged rows to the dataset's keys, and refuses what cannot be scored without guessing."""

from drivehouse.ingest.records import error_at
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import Connection, Row, fetch_rows, report_sql

_KEY = "task, variant, scene_id, frame, agent, question_id"


def match(connection: Connection, dataset: str, origin: str, unit: str) -> list[Row]:
    """Create _matches from the view _staged. Returns the matched and unknown rows of each task and variant."""
    tasks = [row["task"] for row in fetch_rows(connection, "SELECT DISTINCT task FROM _staged")]
    sql = f"CREATE OR REPLACE TEMP TABLE _matches AS {report_sql('match_submission')}"
    connection.execute(sql, {"dataset": dataset, "tasks": tasks})

    for row in fetch_rows(
        connection,
        "SELECT number, count(*) AS fits, count(DISTINCT scene_id) AS scenes, count(DISTINCT frame) AS frames "
        "FROM _matches WHERE number IN (SELECT number FROM _matches GROUP BY number HAVING count(*) > 1) "
        "GROUP BY number ORDER BY number LIMIT 1",
    ):
        field = "scene_id" if row["scenes"] > 1 else "frame" if row["frames"] > 1 else "agent"
        reason = f"missing field {field}: without it the row fits {row['fits']} items of {dataset}"
        raise error_at(origin, unit, row["number"], reason)

    for row in fetch_rows(
        connection,
        f"SELECT {_KEY}, min(number, 2) AS numbers FROM _matches "
        f"WHERE hash({_KEY}) IN (SELECT hash({_KEY}) FROM _matches GROUP BY ALL HAVING count(*) > 1) "
        "GROUP BY ALL HAVING count(*) > 1 ORDER BY numbers[2] LIMIT 1",
    ):
        first, second = row["numbers"]
        reason = f"a duplicate of {unit} {first} ({_in_words(row)}). Several modes belong in one row"
        raise error_at(origin, unit, second, reason)

    counts = fetch_rows(
        connection,
        "SELECT task, variant, count_if(is_known)::BIGINT AS matched, count_if(NOT is_known)::BIGINT AS unknown "
        "FROM _matches GROUP BY ALL ORDER BY ALL",
    )
    if not any(row["matched"] for row in counts):
        theirs = fetch_rows(connection, "SELECT scene_id, frame FROM frames WHERE dataset = ? LIMIT 1", [dataset])
        raise DrivehouseError(
            f"{origin}: no row matches {dataset}. The first has {first_unknown(connection)}; "
            f"a frame of {dataset} has {_in_words(theirs[0])}."
        )
    return counts


def first_unknown(connection: Connection) -> str:
    return _in_words(fetch_rows(connection, "FROM _matches WHERE NOT is_known ORDER BY number LIMIT 1")[0])


def _in_words(key: Row) -> str:
    names = ("question_id", "scene_id", "frame", "agent", "variant")
    return ", ".join(f"{name} {key[name]!r}" for name in names if key.get(name) is not None)
