"""Users' corrections of hazard categories. They are stored apart from the dataset, so an ingest keeps them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.ingest.parsing.batch import Fields, stop
from drivehouse.ingest.parsing.columns import Faults, mask, scene_ids, text_field
from drivehouse.ingest.parsing.containers import origin_of, read_batches
from drivehouse.ingest.parsing.inputs import files_at
from drivehouse.ingest.running.given_paths import paths_of
from drivehouse.ingest.submissions.keys import labelled
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.hazards.rules import CATEGORIES
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import fetch_rows
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.parquet import TableWriter
from drivehouse.warehouse.store.snapshot import Corrections
from drivehouse.warehouse.store.transaction import Notify, writing

UNDO = "undo"
_FIELDS = Fields(("scene_id", "category", "hazard_category"), "category")


def correct(store: Store, data: Any, dataset: str, notify: Notify) -> Report:
    """Add rows of scene_id and category to the dataset's corrections. A blank changes nothing; `undo` removes one."""
    paths = paths_of(data)
    inputs = [data] if paths is None else files_at(paths, notify)
    with writing(store, notify) as transaction, Session(store, transaction.base) as session:
        base = transaction.base
        base.dataset(dataset)
        hazards = fetch_rows(
            session,
            "SELECT scene_id, description, hazard_category(description) AS computed FROM hazards WHERE dataset = ?",
            [dataset],
        )
        given = _read(inputs, pa.array([row["scene_id"] for row in hazards], pa.string()), dataset)
        earlier = fetch_rows(session, "FROM hazard_corrections WHERE dataset = ?", [dataset])
        merged = {row["scene_id"]: row["category"] for row in earlier} | given
        merged = {scene_id: category for scene_id, category in sorted(merged.items()) if category != UNDO}
        with TableWriter(store, transaction.new_folder(), dataset) as writer:
            writer.write("hazard_corrections", {"scene_id": list(merged), "category": list(merged.values())})
            entry = Corrections(dataset, ", ".join(map(origin_of, inputs)), writer.finish())
        others = tuple(each for each in base.corrections if each.dataset != dataset)
        transaction.commit(replace(base, corrections=(*others, entry)), f"correct {dataset}")
    rows = [row | {"category": merged[row["scene_id"]]} for row in hazards if row["scene_id"] in merged]
    return Report(rows, [f"{dataset} now has {len(merged)} corrected scenes."])


def _read(inputs: list[Any], scenes: pa.Array, dataset: str) -> dict[str, str]:
    given: dict[str, str] = {}
    has_categories = False
    for batch in read_batches(inputs, _FIELDS):
        faults = Faults(len(batch))
        # A sheet exported from `hazards` has today's hazard_category beside the column that its owner fills in.
        stated = text_field(batch, "category" if "category" in batch.columns else "hazard_category", faults)
        has_categories |= bool(batch.columns.keys() & {"category", "hazard_category"})
        is_filled = mask(pc.not_equal(pc.utf8_trim_whitespace(stated), ""))
        ids = scene_ids(batch, faults, required=is_filled)
        labels = labelled(stated, (*CATEGORIES, UNDO), "category", is_filled, faults)
        faults.add(
            is_filled & ~mask(pc.is_in(ids, scenes)),
            f"field scene_id: expected a scene of {dataset} with a hazard",
            ids,
        )
        faults.report(batch, stop)
        rows = np.flatnonzero(is_filled)
        for row, scene_id, label in zip(rows, ids.take(rows).to_pylist(), labels.take(rows).to_pylist(), strict=True):
            if given.setdefault(scene_id, label) != label:
                raise batch.error(row, f"field category: an earlier row gives this scene {given[scene_id]}")
    if not has_categories:
        raise DrivehouseError("Expected rows with the fields scene_id and category.")
    return given
