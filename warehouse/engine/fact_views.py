"""The facts that a snapshot's datasets declare, as rows of views."""

from collections.abc import Callable, Iterable

from drivehouse.warehouse.schema import BIGINT, BOOLEAN, DATASET_COLUMN, DOUBLE, TEXT, Table, declare_table
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.snapshot import Dataset

Rows = Iterable[tuple[object, ...]]

DATASETS = declare_table(
    "datasets",
    "One row per dataset in the warehouse.",
    ("dataset",),
    DATASET_COLUMN,
    ("format", TEXT, "The reader that loaded it."),
    ("synthetic", BOOLEAN, "Made by a sample writer: no evidence about the real dataset."),
    ("scenes", BIGINT, "Rows in scenes."),
    ("frames", BIGINT, "Rows in frames."),
    ("candidates", BIGINT, "Rows in candidates."),
    ("horizon_s", DOUBLE, "Nominal horizon of its paths in seconds."),
    ("rate_hz", DOUBLE, "Points per second in its paths."),
    ("licence", TEXT, "The source's licence."),
    ("use_limits", TEXT, "What the source says it may be used for."),
    ("source", TEXT, "Where it was ingested from."),
    ("fingerprint", TEXT, "Digest of the source's label files."),
)
_PUBLISHED_COUNTS = declare_table(
    "_published_counts",
    "One row per count on a dataset's card.",
    ("dataset", "measure"),
    DATASET_COLUMN,
    ("measure", TEXT, ""),
    ("published", BIGINT, ""),
)
_TASKS = declare_table(
    "_tasks",
    "One row per task of a dataset.",
    ("dataset", "task"),
    DATASET_COLUMN,
    ("task", TEXT, ""),
    ("truth", TEXT, ""),
    ("variants", f"{TEXT}[]", ""),
    ("truth_if", TEXT, ""),
)


def _dataset_row(store: Store, each: Dataset) -> Rows:
    yield (
        *(each.name, each.format, each.synthetic, *map(each.rows, ("scenes", "frames", "candidates"))),
        *(each.facts.horizon_s, each.facts.rate_hz, each.facts.licence, each.facts.use_limits),
        *(store.located(each.source), each.fingerprint),
    )


def _published_rows(store: Store, each: Dataset) -> Rows:
    return ((each.name, *count) for count in each.facts.published.items())


def _task_rows(store: Store, each: Dataset) -> Rows:
    return ((each.name, name, task.truth, task.variants, task.truth_if) for name, task in each.facts.tasks.items())


# Each view, and the rows that one dataset gives it.
FACT_VIEWS: dict[str, tuple[Table, Callable[[Store, Dataset], Rows]]] = {
    table.name: (table, rows)
    for table, rows in ((DATASETS, _dataset_row), (_PUBLISHED_COUNTS, _published_rows), (_TASKS, _task_rows))
}
