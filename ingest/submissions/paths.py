"""A model's predicted paths, as one staged row per mode."""

from typing import Any

import numpy as np
import pyarrow as pa

from drivehouse.ingest.parsing.decoding import Finite, convert
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.ingest.records import Batch, is_null
from drivehouse.ingest.submissions.staging import Staging, staged_table
from drivehouse.ingest.timed_paths import read_paths

FIELDS = ("waypoints", "probabilities", "t")


def stage_paths(batch: Batch, staging: Staging) -> pa.Table:
    keys = staging.keys(batch, ["trajectory"] * len(batch))
    read = read_paths(batch, "waypoints", "t", staging.timing)
    for row in sorted(read.without_times)[:1]:
        raise batch.error(row, f"field waypoints: {read.without_times[row]}")
    faults = dict(read.faults)
    first_modes = np.cumsum(read.modes_per_row) - read.modes_per_row
    probability = np.full(len(read.paths) + 1, np.nan)  # The last stands for a row without modes.
    for row, stated in enumerate(batch.values("probabilities", "probability")):
        if not is_null(stated) and row not in faults:
            modes = read.modes_per_row[row]
            try:
                probability[first_modes[row] : first_modes[row] + modes] = _probabilities(stated, modes)
            except BadValueError as error:
                faults[row] = f"probabilities: {error}"
    for row in sorted(faults):
        staging.note_fault(batch, row, faults[row])

    # A failed row is kept as one mode without a path.
    has_failed = np.isin(np.arange(len(batch)), list(faults))
    modes_per_row = np.where(has_failed, 1, read.modes_per_row)
    rows = np.repeat(np.arange(len(batch)), modes_per_row)
    mode = np.arange(len(rows)) - (np.cumsum(modes_per_row) - modes_per_row)[rows]
    position = np.where(has_failed[rows], -1, first_modes[rows] + mode)
    columns = {name: pa.array(values).take(rows) for name, values in keys.items()}
    return staged_table(
        columns
        | {
            "mode": mode,
            "mode_rank": _ranks(rows, mode, probability[position]),
            "probability": pa.array(probability[position], mask=np.isnan(probability[position])),
            "path": read.paths.take(pa.array(position, mask=position < 0)),
        }
    )


def _probabilities(stated: Any, modes: int) -> list[float]:
    values: list[float] = convert(stated if isinstance(stated, list) else [stated], list[Finite])
    if len(values) != modes:
        raise BadValueError(f"{len(values)} for {modes} modes")
    if min(values) < 0 or max(values) == 0:
        raise BadValueError("they must not be negative or all 0; for logits, apply a softmax")
    return values


def _ranks(rows: Array, mode: Array, probability: Array) -> Array:
    ranks = np.empty_like(mode)
    ranks[np.lexsort((mode, -np.nan_to_num(probability), rows))] = mode + 1
    return ranks
