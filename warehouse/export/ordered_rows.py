"""Puts a plan's rows in order, in a time that grows only as their number does.

DuckDB sorts the keys alone, since it is slow to sort paths that do not fit in memory. The rows are then dealt into
piles of neighbours in a temporary file, and each pile is small enough to arrange in memory.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, chain, pairwise
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from drivehouse.queries.sqltext import quote_name
from drivehouse.warehouse.export.images import REFERENCE_COLUMNS
from drivehouse.warehouse.export.plan import Plan

_PILE_BYTES = 32 * 2**20
_READ_ROWS = 65_536
_ROW = "_export_row"


class OrderedRows:
    def __init__(self, plan: Plan, spool: IO[bytes]) -> None:
        self._spool, self._places = spool, _places(plan)
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)  # By pile: offset and size in the spool.
        columns = map(quote_name, [*plan.columns, *(REFERENCE_COLUMNS if plan.options.images else ())])
        query = f"SELECT {', '.join(columns)}, rowid AS {_ROW} FROM {plan.rows}"
        with plan.chosen.session.relation(query).to_arrow_reader(_READ_ROWS) as batches:
            first = batches.read_next_batch()
            pile_rows = max(1, _PILE_BYTES * len(first) // first.nbytes)
            bounds = pairwise(accumulate((split["rows"] for split in plan.splits), initial=0))
            # A pile is known by the place of its first row.
            self._piles = {row["split"]: range(*each, pile_rows) for row, each in zip(plan.splits, bounds, strict=True)}
            starts = np.concatenate(list(self._piles.values()))
            for batch in chain([first], batches):
                self._deal(batch, starts)

    def batches(self, split: str, max_rows: int) -> Iterator[pa.RecordBatch]:
        for pile in self._piles[split]:
            rows = pa.concat_tables(self._read(*piece) for piece in self._pieces[pile])
            order = np.argsort(self._places[rows[_ROW].to_numpy()], kind="stable")
            yield from rows.drop_columns(_ROW).take(order).to_batches(max_rows)

    def _deal(self, batch: pa.RecordBatch, starts: NDArray[Any]) -> None:
        places = self._places[batch[_ROW].to_numpy()]
        order = np.argsort(places)
        batch, cuts = batch.take(order), np.append(np.searchsorted(places[order], starts), len(batch))
        for number in np.flatnonzero(np.diff(cuts)):
            pile, offset = int(starts[number]), self._spool.tell()
            with pa.ipc.new_stream(self._spool, batch.schema) as writer:
                writer.write_batch(batch[cuts[number] : cuts[number + 1]])
            self._pieces[pile].append((offset, self._spool.tell() - offset))

    def _read(self, offset: int, size_bytes: int) -> pa.Table:
        self._spool.seek(offset)
        return pa.ipc.open_stream(self._spool.read(size_bytes)).read_all()


def _places(plan: Plan) -> NDArray[Any]:
    """By rowid, each row's place among all splits' rows."""
    key = [f"chosen.{quote_name(name)}" for name in plan.sort_key]
    if plan.chosen.relation.unique_key and not plan.chosen.count("_export_scene = 0"):
        key[:2] = ["chosen._export_scene"]  # Scenes are numbered in the order of dataset and scene_id.
    query = (
        f"SELECT chosen.rowid FROM {plan.chosen.rows} AS chosen JOIN {plan.sizes} AS scene "
        f"ON scene.number = chosen._export_scene ORDER BY list_position(?, scene.split), {', '.join(key)}"
    )
    reader = plan.chosen.session.relation(query, [[split["split"] for split in plan.splits]]).to_arrow_reader()
    rowids = reader.read_all()[0].to_numpy()
    places = np.empty(rowids.max() + 1, dtype=np.int64)
    places[rowids] = np.arange(len(rowids))
    return places
