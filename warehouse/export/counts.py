"""Counts the chosen rows per split and class."""

from drivehouse.queries.sqltext import Row, fetch_rows, quote_name
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.export.chosen_rows import ChosenRows
from drivehouse.warehouse.export.sampling import MAX_CLASSES
from drivehouse.warehouse.export.statements import statement

# Columns that are counted wherever they are written. A label means something only within its task.
_CLASSES = (
    ("task", "label"),
    ("label",),
    ("class",),
    ("intent",),
    ("side",),
    ("difficulty",),
    ("maneuver",),
    ("hazard_category",),
    ("edit_status",),
)


def class_columns(written: list[str], balanced: list[str]) -> list[list[str]]:
    found = [list(names) for names in _CLASSES if set(names) <= set(written)]
    if ["task", "label"] in found:
        found.remove(["label"])
    return [balanced, *(names for names in found if names != balanced)] if balanced else found


def split_counts(session: Session, sizes: str, splits: list[str]) -> list[Row]:
    counts = fetch_rows(session, statement("split_counts", sizes=sizes))
    counts.sort(key=lambda row: splits.index(row["split"]))
    total = sum(row["rows"] for row in counts)
    return [{"split": row["split"], "rows": row["rows"], "share": row["rows"] / total} | row for row in counts]


def class_counts(chosen: ChosenRows, sizes: str, splits: list[Row], classes: list[list[str]]) -> list[Row]:
    """One row per class and split, with a 0 where a split lacks a class that another has."""
    counts: list[Row] = []
    for columns in classes:
        values = ", ".join(f"chosen.{quote_name(name)}::VARCHAR" for name in columns)
        found = fetch_rows(
            chosen.session,
            f"SELECT [{values}] AS class, assigned.split, count(*) AS n FROM {chosen.rows} AS chosen "
            f"JOIN {sizes} AS assigned ON assigned.number = chosen._export_scene "
            f"GROUP BY ALL ORDER BY ALL LIMIT {(MAX_CLASSES + 1) * len(splits)}",
        )
        by_class = {(tuple(row["class"]), row["split"]): row["n"] for row in found}
        names = list(dict.fromkeys(name for name, _ in by_class))
        if len(names) > MAX_CLASSES or all(value is None for name in names for value in name):
            continue
        counts += [
            {
                "split": split["split"],
                "column": ", ".join(columns),
                "class": ", ".join("NULL" if value is None else value for value in name),
                "rows": (rows := by_class.get((name, split["split"]), 0)),
                "share": rows / split["rows"],
            }
            for split in splits
            for name in names
        ]
    return counts
