"""The SQL that presents one snapshot's files and entries as views."""

import glob
from collections.abc import Sequence
from pathlib import Path

from drivehouse.queries.sqltext import literal, quote_name
from drivehouse.warehouse.field_columns import field_columns
from drivehouse.warehouse.schema import DATASETS, MODELS, TABLES, TEXT, Column
from drivehouse.warehouse.snapshot import Snapshot
from drivehouse.warehouse.store import Store

VIEW_NAMES = (*TABLES, DATASETS.name, MODELS.name, "_published_counts", "_frames_with_fields")

_PUBLISHED = (Column("dataset", TEXT, ""), Column("measure", TEXT, ""), Column("published", "BIGINT", ""))


def read_files_sql(paths: Sequence[Path]) -> str:
    # DuckDB reads [ * ? in a path as a pattern, and a folder named a=b as a column.
    return f"read_parquet({literal([glob.escape(str(path)) for path in paths])}, hive_partitioning := false)"


def view_sql(store: Store, snapshot: Snapshot, name: str) -> str:
    return f"CREATE VIEW {name} AS {_select(store, snapshot, name)}"


def _select(store: Store, snapshot: Snapshot, name: str) -> str:
    if name == DATASETS.name:
        return _values(DATASETS.columns, _dataset_rows(store, snapshot))
    if name == MODELS.name:
        return _values(MODELS.columns, _model_rows(snapshot))
    if name == "_published_counts":
        return _values(_PUBLISHED, [(d.name, *n) for d in snapshot.datasets for n in d.facts.published.items()])
    if name == "_frames_with_fields":
        fields = (column.sql(name) for name, column in field_columns(snapshot.datasets).items())
        return f"SELECT {', '.join(['*', *fields])} FROM frames"
    paths = [store.root / file.path for file in snapshot.files(name)]
    return f"FROM {read_files_sql(paths)}" if paths else _values(TABLES[name].columns, [])


def _dataset_rows(store: Store, snapshot: Snapshot) -> list[tuple[object, ...]]:
    return [
        (
            *(each.name, each.format, each.synthetic, *map(each.rows, ("scenes", "frames", "candidates"))),
            *(each.facts.horizon_s, each.facts.rate_hz, each.facts.licence, each.facts.use_limits),
            *(store.located(each.source), each.fingerprint),
        )
        for each in snapshot.datasets
    ]


def _model_rows(snapshot: Snapshot) -> list[tuple[object, ...]]:
    return [
        (*s.key, sum(file.rows for file in s.files), s.modes, s.made_for, s.warning, s.source)
        for s in snapshot.submissions
    ]


def _values(columns: Sequence[Column], rows: Sequence[Sequence[object]]) -> str:
    names = ", ".join(quote_name(column.name) for column in columns)
    body = ", ".join(
        "(" + ", ".join(f"{literal(v)}::{column.type}" for v, column in zip(row, columns, strict=True)) + ")"
        for row in rows or [[None] * len(columns)]
    )
    return f"FROM (VALUES {body}) AS stated({names})" + ("" if rows else " WHERE false")
