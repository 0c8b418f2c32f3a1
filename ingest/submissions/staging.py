"""Submitted rows in one form, on disk, until they have been matched to the dataset's keys."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from drivehouse.ingest.parsing.decoding import require_label
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.records import Batch, frame_number, is_null
from drivehouse.ingest.timed_paths import Timing
from drivehouse.queries.labels import IMAGE_VARIANTS, SIDES
from drivehouse.queries.sqltext import Row
from drivehouse.warehouse.store.parquet import arrow_schema, as_table

_STORED = {column.name: column for table in ("predictions", "answers") for column in arrow_schema(table)}
STAGED_SCHEMA = pa.schema(
    [
        ("number", pa.int64()),
        *(column for name, column in _STORED.items() if name not in ("dataset", "model")),
    ]
)


@dataclass
class Staging:
    """What the rows are read against, and what reading them has shown so far."""

    dataset: Row
    task: str | None
    variant: str | None
    timing: Timing
    mapped: frozenset[str] = frozenset()  # The fields that --map names.
    made_for: set[str] = field(default_factory=set)
    faults: int = 0
    first_fault: str | None = None

    def note_fault(self, batch: Batch, row: int, reason: str) -> None:
        """Count an output that the model got wrong. It is kept, and scored as a failure."""
        self.faults += 1
        self.first_fault = self.first_fault or f"{batch.unit} {batch.numbers[row]}: {reason}"

    def variants_of(self, task: str) -> tuple[str, ...]:
        if self.dataset["format"] == "counterfactual":
            return IMAGE_VARIANTS
        return SIDES if self.dataset["format"] == "dreamer" and task == "trajectory" else ()

    def keys(self, batch: Batch, tasks: list[str], by_question: list[bool] | None = None) -> Row:
        """The columns number, task, scene_id, frame and variant."""
        variants = batch.values("variant", *(["side"] if self.variants_of("trajectory") == SIDES else []))
        columns: Row = {
            "number": list(batch.numbers),
            "task": tasks,
            "scene_id": [],
            "frame": [],
            "variant": [],
        }
        for row, (scene_id, frame) in enumerate(zip(batch.values("scene_id"), batch.values("frame"), strict=True)):
            try:
                needs_no_scene = by_question and by_question[row] and is_null(scene_id)
                columns["scene_id"].append(None if needs_no_scene else batch.scene_id(scene_id))
                columns["frame"].append(frame_number(frame))
                columns["variant"].append(self._variant(variants[row], tasks[row]))
            except BadValueError as error:
                raise batch.error(row, str(error)) from None
        return columns

    def _variant(self, stated: Any, task: str) -> str | None:
        allowed, name = self.variants_of(task), self.dataset["dataset"]
        given = [str(value) for value in (stated, self.variant) if not is_null(value) and value != ""]
        if not allowed:
            if given:
                raise BadValueError(f"variant {given[0]!r}, but task {task} on {name} has no variants")
            return None
        if not given:
            raise BadValueError(f"{name} needs a variant, {' or '.join(allowed)}: give a field variant, or --variant")
        variant, *others = {require_label(value, allowed, "variant") for value in given}
        if others:
            raise BadValueError(f"field variant: {stated!r}, but --variant is {self.variant}")
        return variant


def staged_table(columns: Row) -> pa.Table:
    return as_table(STAGED_SCHEMA, columns)
