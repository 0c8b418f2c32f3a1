"""What a leaderboard will make of one submission."""

from collections import Counter

from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.tasks import scorings_for
from drivehouse.queries.sqltext import Connection, fetch_rows, report_sql


def count_statuses(connection: Connection, model: str, dataset: str, task: str, variant: str | None) -> Counter[str]:
    """Its items by status, over all splits. For a class task, `right` counts the right answers too.

    `connection` must hold no other model.
    """
    if task == "hazard":
        rows = fetch_rows(connection, report_sql("hazard_statuses"), {"dataset": dataset, "variant": variant})
        return Counter({row["status"]: row["n"] for row in rows})
    scorings_for(connection, [dataset], Selection(task=task))[0].select_items([model])
    rows = fetch_rows(
        connection,
        "SELECT status, count(*) AS n, count_if(value = 1) AS right FROM _items "
        "WHERE coalesce(board = $variant, true) GROUP BY status",
        {"variant": variant},
    )
    right = sum(row["right"] or 0 for row in rows if row["status"] == "ok" and task != "trajectory")
    return Counter({row["status"]: row["n"] for row in rows} | {"right": right})
