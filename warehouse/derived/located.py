"""Finds the rows of another table that belong to a part of the truth. A join would hold whole paths in memory."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from drivehouse.queries.lazy import lazy
from drivehouse.queries.paths.arrays import Array
from drivehouse.queries.sqltext import plain_database
from drivehouse.warehouse.store.dataset import Dataset
from drivehouse.warehouse.store.folder import Store, read_files_sql
from drivehouse.warehouse.truth import reading_data_file, row_groups


def _column(files: Sequence[Path], sql: str) -> Array:
    """One value for each row of these files, in their order."""
    with reading_data_file(files[0].parent), plain_database().cursor() as connection:
        return np.asarray(
            connection.execute(f"SELECT {sql} AS value FROM {read_files_sql(files)}").fetchnumpy()["value"]
        )


class TruthKeys:
    """The keys of all rows of a truth's table, as hashes."""

    def __init__(self, store: Store, dataset: Dataset, table: str) -> None:
        self.store, self.dataset, self.files = store, dataset, dataset.paths(store.root, table)
        self._has_sides = table == "candidates"

    def column(self, sql: str) -> Array:
        return _column(self.files, sql)

    @lazy
    def _hashes(self) -> Array:
        return self.column(f"hash(scene_id, frame{', side' * self._has_sides})")

    @lazy
    def _order(self) -> Array:
        return np.argsort(self._hashes).astype(np.int32)

    def truth_rows_of(self, files: Sequence[Path]) -> Array:
        """For each row of these files, the truth's row that has its key, or -1. A prediction's variant is its side."""
        hashes = _column(files, f"hash(scene_id, frame{', variant' * self._has_sides})")
        if np.array_equal(hashes, self._hashes):
            return np.arange(len(hashes), dtype=np.int32)
        found, order = np.empty(len(hashes), np.int32), np.argsort(hashes)  # A sorted search stays in the cache.
        found[order] = self._order.take(np.searchsorted(self._hashes[self._order], hashes[order]), mode="clip")
        return np.where(self._hashes[found] == hashes, found, -1)


class LocatedRows:
    """The rows of some files, each with its row of the truth."""

    def __init__(self, keys: TruthKeys, files: Sequence[Path]) -> None:
        self.groups, truth_rows = row_groups(files), keys.truth_rows_of(files)
        self._truth_rows = [truth_rows[group.start : group.stop] for group in self.groups]
        self._spans = [(own.min(initial=2**31 - 1), own.max(initial=-1)) for own in self._truth_rows]

    def pieces(self, wanted: Array, size: int) -> Iterator[slice]:
        """Of the `wanted` rows, with at most `size`. They end where row groups do, so that few are read twice."""
        firsts = [first for (_, last), (first, _) in pairwise(self._spans) if first >= last]
        for start, stop in pairwise(sorted({0, *np.searchsorted(wanted, firsts).tolist(), len(wanted)})):
            yield from (slice(own, min(own + size, stop)) for own in range(start, stop, size))

    def read(self, wanted: Array, columns: Sequence[str]) -> tuple[pa.Table, Array]:
        """Those for the `wanted` rows of the truth, which are in order; and each one's position among the wanted."""
        tables, positions = [], []
        for group, truth_rows, (first, last) in zip(self.groups, self._truth_rows, self._spans, strict=True):
            if first > wanted[-1] or last < wanted[0]:
                continue
            rows = np.flatnonzero((truth_rows >= wanted[0]) & (truth_rows <= wanted[-1]))
            places = truth_rows[rows] - wanted[0]
            if wanted[-1] - wanted[0] >= len(wanted):
                places = np.searchsorted(wanted, truth_rows[rows])
                is_wanted = wanted[places] == truth_rows[rows]
                rows, places = rows[is_wanted], places[is_wanted]
            if len(rows):
                table, is_one_run = group.read(columns), rows[-1] - rows[0] < len(rows)
                tables.append(table[rows[0] : rows[-1] + 1] if is_one_run else table.take(rows))
                positions.append(places)
        if not tables:
            return self.groups[0].read(columns)[:0], np.empty(0, int)
        return pa.concat_tables(tables), np.concatenate(positions)
