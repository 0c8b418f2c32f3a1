"""Users' corrections of hazard categories. They are stored apart from the dataset, so an ingest keeps them."""

import csv
import io
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from drivehouse.ingest.parsing.decoding import require_label
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.files import read_whole
from drivehouse.ingest.parsing.limits import MAX_LINE_BYTES
from drivehouse.ingest.records import Batch, is_null, read_batches
from drivehouse.ingest.running.discovery import absolute
from drivehouse.queries.errors import InputError
from drivehouse.queries.hazards.rules import CATEGORIES
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import fetch_rows
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.parquet import TableWriter
from drivehouse.warehouse.store.snapshot import Corrections
from drivehouse.warehouse.store.transaction import Notify, writing


def correct(store: Store, data: Any, dataset: str, notify: Notify) -> Report:
    """Add rows of scene_id and category to the dataset's corrections. An empty category removes one."""
    if isinstance(data, Mapping):
        data = [{"scene_id": scene_id, "category": category} for scene_id, category in data.items()]
    file = absolute(data) if isinstance(data, str | os.PathLike) else None
    with writing(store, notify) as transaction, Session(store, transaction.base) as session:
        base = transaction.base
        base.dataset(dataset)
        hazards = fetch_rows(
            session,
            "SELECT scene_id, description, hazard_category(description) AS computed FROM hazards WHERE dataset = ?",
            [dataset],
        )
        given = _read(file or data, {row["scene_id"] for row in hazards}, dataset)
        earlier = fetch_rows(session, "FROM hazard_corrections WHERE dataset = ?", [dataset])
        merged = {row["scene_id"]: row["category"] for row in earlier} | given
        merged = {scene_id: category for scene_id, category in sorted(merged.items()) if category}
        with TableWriter(store, transaction.new_folder(), dataset) as writer:
            writer.write("hazard_corrections", {"scene_id": list(merged), "category": list(merged.values())})
            entry = Corrections(dataset, str(file or "the data"), writer.finish())
        others = tuple(each for each in base.corrections if each.dataset != dataset)
        transaction.commit(replace(base, corrections=(*others, entry)), f"correct {dataset}")
    rows = [row | {"category": merged[row["scene_id"]]} for row in hazards if row["scene_id"] in merged]
    return Report(rows, [f"{dataset} now has {len(merged)} corrected scenes."])


def _read(data: Any, scenes: set[str], dataset: str) -> dict[str, str | None]:
    is_table = isinstance(data, Path) and data.suffix.lower() in (".csv", ".tsv", ".txt")
    given: dict[str, str | None] = {}
    for batch in _table_batches(data) if is_table else read_batches(data, {}, ()):
        categories = batch.values("category", "hazard_category")
        for row, (stated_id, category) in enumerate(zip(batch.values("scene_id"), categories, strict=True)):
            try:
                if not {"category", "hazard_category"} & set(batch.columns) or is_null(stated_id):
                    raise BadValueError(f"expected the fields scene_id and category, got {', '.join(batch.columns)}")
                scene_id = batch.scene_id(stated_id)
                if scene_id not in scenes:
                    raise BadValueError(f"field scene_id: {dataset} has no hazard in scene {scene_id!r}")
                label = (
                    None
                    if is_null(category) or category == ""
                    else require_label(str(category), CATEGORIES, "category")
                )
                if given.setdefault(scene_id, label) != label:
                    raise BadValueError(f"field category: an earlier row gives this scene {given[scene_id]}")
            except BadValueError as error:
                raise batch.error(row, str(error)) from None
    return given


def _table_batches(path: Path) -> Iterator[Batch]:
    """A spreadsheet's export, separated by whichever of comma, semicolon and tab its header uses."""
    try:
        text = read_whole(path, MAX_LINE_BYTES).decode("utf-8-sig")
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
        numbered = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except UnicodeError:
        raise InputError(path, "the text is not valid UTF-8; save the file as UTF-8") from None
    except csv.Error as error:
        raise InputError(path, f"not readable as CSV ({error})") from None
    rows = {number: row for number, row in numbered if any(row)}
    header = rows.pop(min(rows)) if rows else []
    columns = {
        name.lower(): [row[position] if position < len(row) else None for row in rows.values()]
        for position, name in enumerate(header)
    }
    yield Batch(str(path), "line", list(rows), columns)
