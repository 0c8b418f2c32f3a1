"""Copies the selected rows into the temporary table _export_rows.

The source runs once, so the rows that pass the guards are the rows that are written, even from a random query.
"""

import re

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import expression, fetch_rows, fetch_value, literal, quote_name
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.export.options import ExportOptions
from drivehouse.warehouse.export.source import FRAME_KEY, Source
from drivehouse.warehouse.export.statements import statement


def output_columns(source: Source, options: ExportOptions) -> list[str]:
    """The key is always written: the check of the files and a later --exclude depend on it."""
    if not options.columns:
        return list(source.types)
    # With --images, `image` may be asked of a table that has none.
    names = [name for name in options.columns if not options.images or name.lower() != "image" or source.column(name)]
    chosen = list(dict.fromkeys(source.resolve(name, "--columns") for name in names))
    return [*(name for name in source.columns(FRAME_KEY) if name not in chosen), *chosen]


def stage_rows(session: Session, source: Source, options: ExportOptions, needed: list[str]) -> None:
    """Keep the `needed` columns, and whatever tells rows apart."""
    session.execute(statement("scenes"))
    rows = _with_frames(session, _with_scenes(source, options), source, options)
    kept = map(quote_name, dict.fromkeys([*(source.unique_key or source.types), *needed]))
    conditions = [_dataset_condition(source, options), expression(options.where or "true", "--where")]
    session.execute(
        f"CREATE OR REPLACE TEMP TABLE _export_rows AS "
        f"SELECT {', '.join(kept)}, _export_scene, {_group(source, options)}::VARCHAR AS _export_group "
        f"FROM ({rows}) AS {quote_name(source.table or 'selected')} "
        f"WHERE {' AND '.join(conditions)}"
    )


def _with_frames(session: Session, rows: str, source: Source, options: ExportOptions) -> str:
    """Add the columns of samples that the filter names and the rows lack."""
    if not options.where or source.table in (None, "samples") or len(source.columns(FRAME_KEY)) < len(FRAME_KEY):
        return rows
    named = set(re.findall(r"\w+", options.where.lower())) - {*source.scene_columns, *map(str.lower, source.types)}
    added = [
        quote_name(row["column_name"]) for row in fetch_rows(session, "DESCRIBE samples") if row["column_name"] in named
    ]
    key = ", ".join(FRAME_KEY)
    return f"FROM ({rows}) LEFT JOIN (SELECT {key}, {', '.join(added)} FROM samples) USING ({key})" if added else rows


def _with_scenes(source: Source, options: ExportOptions) -> str:
    if not source.column("scene_id"):
        return "SELECT *, 0 AS _export_scene FROM _export_source"
    scenes, match = "_export_scenes", "scene.scene_id = stated.scene_id::VARCHAR"
    if source.column("dataset"):
        match += " AND scene.dataset = stated.dataset::VARCHAR"
    else:
        scenes = f"(SELECT DISTINCT ON (scene_id) * FROM {scenes} WHERE {_is_named(options)} ORDER BY number)"
    added = [
        *(f"scene.{name}" for name in source.scene_columns),
        "coalesce(scene.number, 0) AS _export_scene",
        # For the filters that refusals suggest, where a query has taken the plain names.
        "scene.is_held_out AS _export_is_held_out",
        "scene.split AS _export_split",
    ]
    return f"SELECT stated.*, {', '.join(added)} FROM _export_source AS stated LEFT JOIN {scenes} AS scene ON {match}"


def _is_named(options: ExportOptions) -> str:
    return f"dataset IN ({', '.join(map(literal, options.dataset))})" if options.dataset else "true"


def _dataset_condition(source: Source, options: ExportOptions) -> str:
    return _is_named(options) if source.column("dataset") or source.column("scene_id") else "true"


def _group(source: Source, options: ExportOptions) -> str:
    if not options.group_by:
        return "NULL"
    if source.column(options.group_by) or re.fullmatch(r"\w+", options.group_by):
        return quote_name(source.resolve(options.group_by, "--group-by"))
    return expression(options.group_by, "--group-by")


def require_rows(session: Session, source: Source, options: ExportOptions, *, excluded_scenes: int) -> None:
    if fetch_value(session, "SELECT count(*) FROM _export_rows"):
        return
    described = [
        f"{source.table or 'the query'}" + (f" of {', '.join(options.dataset)}" if options.dataset else ""),
        *([f"where {options.where}"] if options.where else []),
        *([f"once --exclude has dropped {excluded_scenes:,} scenes"] if excluded_scenes else []),
    ]
    query = f"\nThe query: {options.query}" if options.query else ""
    raise DrivehouseError(
        f"No rows to export: there are none in {' '.join(described)}{query}\n"
        "Widen the selection; `drivehouse describe` shows what each dataset holds."
    )


def sort_key(session: Session, source: Source) -> list[str]:
    """Columns that put the staged rows in one order: the frame's key, then as few others as tell rows apart."""
    if source.unique_key:
        return source.unique_key
    frame_key = source.columns(FRAME_KEY)
    others = [name for name in source.types if name not in frame_key]
    nested = [name for name in others if source.types[name].endswith((")", "]"))]
    plain = [name for name in others if name not in nested]
    labels = [name for name in plain if source.types[name] not in ("FLOAT", "DOUBLE")]
    for key in (frame_key, frame_key + labels, frame_key + plain):
        hashed = f"hash({', '.join(map(quote_name, key))})"
        if key and fetch_value(session, f"SELECT count(*) = count(DISTINCT {hashed}) FROM _export_rows"):
            return key
    return frame_key + plain + nested
