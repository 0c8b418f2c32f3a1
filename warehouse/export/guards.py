"""Refusals of selections that would leak or mislead. Each gives a filter that mends it when pasted."""

import re

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import fetch_rows, fetch_value, literal, quote_name
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.export.options import SOURCE_SPLIT, ExportOptions, shell_word
from drivehouse.warehouse.export.source import Source
from drivehouse.warehouse.export.splits import is_for_training
from drivehouse.warehouse.export.statements import statement


def narrowed(options: ExportOptions, condition: str) -> str:
    """The --where option that adds `condition` to the user's own."""
    if options.where:
        end_of_comment = "\n" if "--" in options.where else ""
        condition = f"({options.where}{end_of_comment}) AND {condition}"
    return f"--where {shell_word(condition)}"


def _count(session: Session, condition: str) -> int:
    return int(fetch_value(session, f"SELECT count(*) FROM _export_rows WHERE {condition}"))


def _scene_column(source: Source, name: str) -> str:
    is_the_scenes_own = not source.column(name) or (name == "split" and source.table in ("samples", "scenes"))
    return name if is_the_scenes_own else f"_export_{name}"


def refuse_unknown_scenes(session: Session, options: ExportOptions) -> None:
    if (options.split or options.exclude) and (rows := _count(session, "_export_scene = 0")):
        raise DrivehouseError(
            f"{rows:,} rows have a dataset and scene_id that name no scene of this warehouse, so they cannot be "
            "checked for leaks. Select both columns unchanged, or leave the rows out with "
            f"{narrowed(options, '_export_scene > 0')}"
        )


def refuse_missing_paths(session: Session, source: Source, options: ExportOptions) -> None:
    reads_instructions = re.search(r"\binstructions\b", source.sql, re.IGNORECASE) and source.column("path")
    if reads_instructions and (rows := _count(session, "path IS NULL")):
        raise DrivehouseError(
            f"{rows:,} instructions have no path to imitate: wait and bypass examples take theirs from SimLingo's "
            "measurements. Load those with `drivehouse ingest PATH`, or leave the rows out with "
            f"{narrowed(options, 'path IS NOT NULL')}"
        )


def refuse_missing_classes(session: Session, columns: list[str], options: ExportOptions) -> None:
    for column in columns:
        if rows := _count(session, f"{quote_name(column)} IS NULL"):
            name = column if column.isidentifier() else quote_name(column)
            raise DrivehouseError(
                f"--balance {column}: {rows:,} rows have no {column}, so they belong to no class. "
                f"Leave them out with {narrowed(options, f'{name} IS NOT NULL')}"
            )


def refuse_unclear_groups(session: Session, source: Source, options: ExportOptions) -> None:
    if options.split == SOURCE_SPLIT:
        column, unit = "split", "split in their source"
        key, remedy = _scene_column(source, "split"), "Give --split shares instead"
    elif options.group_by:
        column, unit = "group_key", options.group_by
        key, remedy = unit if unit.isidentifier() else f"({unit})", "Choose another --group-by"
    else:
        return
    missing = f"SELECT count(DISTINCT scene_id) FROM _export_assignments WHERE {column} IS NULL"
    if scenes := fetch_value(session, missing):
        raise DrivehouseError(
            f"{scenes:,} scenes have no {unit}, so they belong to no split. {remedy}, "
            f"or leave them out with {narrowed(options, f'{key} IS NOT NULL')}"
        )
    for found in fetch_rows(session, statement("straddling_scene"), {"is_by_source": column == "split"}):
        raise DrivehouseError(
            f"{found['scenes']:,} scenes have more than one {unit}, so they cannot go whole to one split: "
            f"{found['scene_id']} has {' and '.join(found['groups'])}. {remedy}, or narrow the selection."
        )


def refuse_held_out(session: Session, source: Source, options: ExportOptions) -> None:
    splits = fetch_rows(session, "SELECT DISTINCT split FROM _export_assignments ORDER BY split")
    training = [row["split"] for row in splits if is_for_training(row["split"])]
    if options.allow_held_out or not training:
        return
    holders = fetch_rows(session, statement("held_out_scenes"), {"names": training})
    if not holders:
        return
    condition = _scene_column(source, "is_held_out")
    if options.split == SOURCE_SPLIT:  # The source's own val and test stay where they are.
        condition = f"({condition} AND {_scene_column(source, 'split')} IN ({', '.join(map(literal, training))}))"
    if options.shares and fetch_value(session, "SELECT bool_and(is_held_out) FROM _export_assignments"):
        remedy = "Every selected scene is held out, so export them without --split, or with --split source. "
        remedy += "With other data added, leave them out with"
    else:
        remedy = "Leave them out with"
    counts = ", ".join(f"{row['scenes']:,} as {row['split']} in {row['dataset']}" for row in holders)
    raise DrivehouseError(
        f"The split {' and '.join(training)} would get scenes that their source holds out: {counts}. {remedy}\n"
        f"  {narrowed(options, f'NOT {condition}')}\n"
        "To train on them all the same, add --allow-held-out."
    )
