"""`annotate`: a sheet's columns become columns of samples."""

import re
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.ingest.curation.merging import UNDO, Change, commit_changes, held_as, taken_columns
from drivehouse.ingest.curation.sheets import Sheet, read_sheet
from drivehouse.ingest.parsing.batch import Fields
from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.ingest.parsing.scalar_types import typed_text
from drivehouse.ingest.submissions.matching import in_words
from drivehouse.queries.errors import InputError
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import fetch_rows, fetch_value, quote_name
from drivehouse.warehouse.engine.field_columns import CORRECTED_COLUMN
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.schema import DOUBLE, FLOAT, SQL_TYPES, TEXT
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.snapshot import Annotation, Snapshot
from drivehouse.warehouse.store.transaction import Notify, writing

MAX_COLUMNS = 200
_NO_VALUE = r"(?i)^(#?n/?a|<na>|nan|null|none)$"  # As R, Excel, pandas and Python write a blank.


def annotate(store: Store, data: Any, dataset: str, renames: Mapping[str, str], notify: Notify) -> Report:
    store.snapshot().dataset(dataset)
    sheet = read_sheet(data, Fields(("scene_id", "frame", *renames), "label", renames, keeps_others=True), notify)
    if len(sheet.values) > MAX_COLUMNS:
        raise InputError(sheet.source, f"over the limit of {MAX_COLUMNS} columns")
    with writing(store, notify) as transaction, Session(store, transaction.base) as session:
        is_known, taken = sheet.known_rows(session, dataset), taken_columns(session, dataset)
        unknown = sheet.keys.filter(~is_known)
        if len(unknown) and not is_known.any():
            first = unknown[:1].to_pylist()[0]
            nearest = "SELECT scene_id, frame FROM frames WHERE dataset = ? ORDER BY scene_id <> ?, scene_id, frame"
            own = in_words(fetch_rows(session, f"{nearest} LIMIT 1", [dataset, first["scene_id"]])[0])
            raise InputError(
                sheet.source,
                f"no row matches {dataset}. The first has {in_words(first)}; {dataset} has keys like {own}",
            )
        changes, there = [], []
        for name, stated in _column_names(sheet).items():
            if name in taken:
                _require_unchanged(session, dataset, sheet, stated, name, taken[name], is_known)
                there.append(name)
            elif len((change := _change(sheet, transaction.base, dataset, name, stated, is_known)).rows):
                changes.append(change)
        if not changes:
            raise InputError(
                sheet.source, "it has no value to add. Give scene_id, perhaps frame, and columns of your own"
            )
        names = [change.column.name for change in changes]
        committed = commit_changes(transaction, session, changes, f"annotate {dataset}: {', '.join(names)}")
    held = {each.name: each for each in committed.annotations if each.dataset == dataset}
    rows = [
        {
            "column": change.column.name,
            "type": held.get(change.column.name, change.column).type,
            "matched": len(change.rows),
            "unknown": len(unknown),
            "values": sum(file.rows for file in held.get(change.column.name, change.column).files),
        }
        for change in changes
    ]
    notes = [
        f"{len(unknown):,} rows have unknown keys and were not stored; the first has {in_words(row)}."
        for row in unknown[:1].to_pylist()
    ]
    notes += [f"Passed over, since samples has them already: {', '.join(there)}."] * bool(there)
    notes += [f"Not kept, since they are not scalars: {', '.join(sorted(sheet.left_out))}."] * bool(sheet.left_out)
    return Report(rows, notes)


def _column_names(sheet: Sheet) -> dict[str, str]:
    """Names that SQL takes without quotes, to the sheet's own. pandas' row numbers are no column."""
    names: dict[str, str] = {}
    for stated in (each for each in sheet.values if not re.fullmatch(r"unnamed: \d+", each)):
        name = re.sub(r"\W+", "_", stated).strip("_")
        if not name or names.setdefault(name, stated) != stated:
            raise InputError(sheet.source, f"the field {stated!r} needs a name of its own; give --map 'NEW={stated}'")
    return names


def _change(sheet: Sheet, base: Snapshot, dataset: str, name: str, stated: str, is_known: Array) -> Change:
    def typed(text: pa.Array) -> tuple[type, pa.Array]:
        return typed_text(pc.if_else(pc.equal(pc.ascii_lower(text), UNDO), None, text), stated in sheet.typed)

    # Among numbers or flags, NA is a blank. Among words it may be one: "none" is a fair label.
    cells, held = sheet.values[stated], held_as(base, dataset, name)
    others = pc.if_else(pc.match_substring_regex(cells, _NO_VALUE), None, cells)
    has_words = held.type == TEXT if held else typed(others.filter(is_known))[0] is str
    rows = sheet.distinct_rows(stated, cells if has_words else others, is_known)
    kind, values = typed(rows["value"].combine_chunks())
    return Change(Annotation(dataset, name, SQL_TYPES[kind], sheet.source, ()), rows.set_column(2, "value", values))


def _require_unchanged(
    session: Session, dataset: str, sheet: Sheet, stated: str, name: str, sql_type: str, is_known: Array
) -> None:
    """A sheet that began as an export of samples still has its columns. An edit to one must not be lost unsaid."""
    if sql_type.endswith((")", "]")) or name in ("is_held_out", "extra"):
        return
    given, held = f"TRY_CAST(given.value AS {sql_type})", f"samples.{quote_name(name)}"
    is_same = f"abs({given} - {held}) <= 0.005 + 1e-6 * abs({held})" if sql_type in (DOUBLE, FLOAT) else "false"
    rows = sheet.keys.select(["scene_id", "frame"]).append_column("value", sheet.values[stated])
    rows = rows.append_column("position", pa.array(range(len(rows)), pa.int64())).filter(is_known)
    with session.registered(rows.filter(rows["value"].is_valid())) as own:
        position = fetch_value(
            session,
            f"""SELECT min(position) FROM {own} AS given ANTI JOIN (FROM samples WHERE dataset = ?) AS samples
            ON given.scene_id = samples.scene_id AND coalesce(given.frame = samples.frame, true)
            AND ({given} = {held} OR given.value = trim({held}::VARCHAR) OR {is_same})""",
            [dataset],
        )
    if position is not None:
        other_way = " `drivehouse correct` changes categories." * (name == CORRECTED_COLUMN)
        raise sheet.error(
            position,
            f"field {stated}: samples has such a column already, with another value.{other_way} To keep yours beside "
            f"it, add --map my_{name}={stated}; to pass it over, --map {stated}=",
        )
