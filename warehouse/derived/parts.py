"""The parts in which a truth is read and what is derived from it is written, so that memory stays flat."""

import uuid
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from drivehouse.queries.frame_scores import FrameScorer
from drivehouse.queries.geometry.surroundings import Surroundings
from drivehouse.queries.lazy import lazy
from drivehouse.queries.paths.arrays import Array, Paths
from drivehouse.queries.paths.resample import thinned
from drivehouse.warehouse.derived.recipes import TASK
from drivehouse.warehouse.schema import SURROUNDINGS
from drivehouse.warehouse.store.dataset import Dataset
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.surroundings import DriveFiles
from drivehouse.warehouse.truth import RowGroup, row_groups

_VALUES_PER_PART = 3_000_000  # A full row group of usual paths is a part, so that no chunks need joining.
_ROW_GROUP_ROWS = 131_072
_COUNTING = ("frame", "truth_row", "place", "stretch")  # Columns that rise in small steps.


def parts_of(store: Store, dataset: Dataset, table: str) -> list[tuple[RowGroup, ...]]:
    """The row groups of each part. Tracks and maps far outweigh the truth, so with them each is a part."""
    size = 1 if dataset.tables & SURROUNDINGS else _VALUES_PER_PART
    groups = row_groups(dataset.paths(store.root, table))
    return [tuple(part) for _, part in groupby(groups, lambda group: group.values_before // size)]


@dataclass(frozen=True)
class TruthPart:
    """Some rows of a truth's table. Their pasts and surroundings are read only once something needs them."""

    store: Store
    dataset: Dataset
    truth_rows: Array  # Their numbers, counted through all of the table's files.
    rows: pa.Table  # Their keys, their future or a candidate's path, and the column that says which are the truth.
    read_pasts: Callable[[], pa.ChunkedArray | None]
    read_surroundings: Callable[[], Surroundings | None]

    @classmethod
    def of(
        cls, store: Store, dataset: Dataset, table: str, groups: Sequence[RowGroup], wanted: Array | None = None
    ) -> "TruthPart":
        """These consecutive row groups, or their `wanted` rows."""
        start, stop = groups[0].start, groups[-1].stop
        numbers = np.arange(start, stop) if wanted is None else wanted[slice(*np.searchsorted(wanted, (start, stop)))]

        def read(*columns: str) -> pa.Table:
            rows = pa.concat_tables(group.read(columns) for group in groups) if len(numbers) else pa.table({})
            return rows if len(numbers) == len(rows) else rows.take(numbers - start)

        if table == "candidates":
            flags = filter(None, [dataset.facts.tasks[TASK].truth_if])
            rows = read("scene_id", "frame", "side", "path.t", "path.x", "path.y", *flags)
            return cls(store, dataset, numbers, rows, lambda: None, lambda: None)
        rows = read("scene_id", "frame", "future.t", "future.x", "future.y")
        drives = DriveFiles(store.root, dataset, [group.file for group in groups])
        has_surroundings = bool(dataset.tables & SURROUNDINGS)
        return cls(
            *(store, dataset, numbers, rows),
            lambda: read("past")["past"],
            lambda: drives.surroundings(rows) if has_surroundings else None,
        )

    def __len__(self) -> int:
        return len(self.truth_rows)

    def __getitem__(self, rows: slice) -> "TruthPart":
        if rows.start == 0 and rows.stop >= len(self):
            return self
        return TruthPart(
            *(self.store, self.dataset, self.truth_rows[rows], self.rows[rows]),
            lambda: None if self.past_column is None else self.past_column[rows],
            lambda: self.surroundings and self.surroundings[rows],
        )

    @lazy
    def past_column(self) -> pa.ChunkedArray | None:
        return self.read_pasts()

    @lazy
    def surroundings(self) -> Surroundings | None:
        return self.read_surroundings()

    @lazy
    def pasts(self) -> Paths:
        return Paths.none(len(self)) if self.past_column is None else Paths.from_arrow(self.past_column)

    @lazy
    def futures(self) -> Paths:
        return Paths.from_arrow(self.rows["future" if "future" in self.rows.column_names else "path"])

    @lazy
    def scorer_at(self) -> Callable[[float | None], FrameScorer]:
        """By the rate in Hz to which the truth is thinned out, or None for all its points."""
        part = weakref.proxy(self)  # A circle of references would keep every part's paths until the next collection.

        def scorer(rate_hz: float | None) -> FrameScorer:
            futures = thinned(part.futures, rate_hz) if rate_hz else part.futures
            return FrameScorer(futures, lambda: part.pasts, part.surroundings)

        return cache(scorer)


def table_of(constants: Mapping[str, str | None], columns: Mapping[str, Any]) -> pa.Table:
    """From texts that all rows share, and arrays, in which NaN becomes NULL."""
    arrays = {
        name: _with_nulls(values) if isinstance(values, np.ndarray) else values for name, values in columns.items()
    }
    count = len(next(iter(arrays.values())))
    zeros, nulls = pa.array(np.zeros(count, np.int32)), pa.nulls(count, pa.int32())
    texts = {
        name: pa.DictionaryArray.from_arrays(nulls if text is None else zeros, [text or ""], safe=False)
        for name, text in constants.items()
    }
    return pa.table(texts | arrays)


def _with_nulls(values: Array) -> pa.Array:
    return pa.array(values, from_pandas=values.dtype.kind == "f" and bool(np.isnan(values.max(initial=0))))


def write_part(folder: Path, table: str, rows: pa.Table) -> Path:
    """Measured values hardly compress, and are read fastest as they are."""
    path = folder / f"{table.lstrip('_')}-{uuid.uuid4().hex[:12]}.parquet"
    counting = [name for name in _COUNTING if name in rows.column_names]
    labels = [field.name for field in rows.schema if not pa.types.is_floating(field.type)]
    repeating = [*labels, *(name for name in rows.column_names if "_rate" in name or name == "horizon_s")]
    with pa.OSFile(str(path), "wb") as file:
        pq.write_table(
            rows,
            file,
            row_group_size=_ROW_GROUP_ROWS,
            compression="none",
            use_dictionary=[name for name in repeating if name not in counting],
            column_encoding=dict.fromkeys(counting, "DELTA_BINARY_PACKED"),
            write_statistics=[*repeating, *(name for name in rows.column_names if rows[name].null_count == len(rows))],
            store_schema=False,
            write_batch_size=_ROW_GROUP_ROWS,
        )
    return path
