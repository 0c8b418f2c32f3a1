"""Refusals of selections that would leak or mislead. Each gives a filter that mends it when pasted."""

import re

from drivehouse.queries.definitions import definition_names
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.split_names import is_for_evaluation
from drivehouse.queries.sqltext import fetch_rows, fetch_value, literal, quote_name
from drivehouse.warehouse.export.chosen_rows import ChosenRows
from drivehouse.warehouse.export.options import SOURCE_SPLIT, shell_word
from drivehouse.warehouse.export.splits import filled_splits
from drivehouse.warehouse.export.statements import statement
from drivehouse.warehouse.schema import TABLES


def _narrowed(chosen: ChosenRows, condition: str) -> str:
    """The --where option that adds `condition` to the user's own."""
    if where := chosen.options.where:
        end_of_comment = "\n" if "--" in where else ""
        condition = f"({where}{end_of_comment}) AND {condition}"
    return f"--where {shell_word(condition)}"


def _scene_column(chosen: ChosenRows, name: str) -> str:
    relation = chosen.relation
    is_the_scenes_own = not relation.column(name) or (name == "split" and relation.table in ("samples", "scenes"))
    return name if is_the_scenes_own else f"_export_{name}"


def _if_unrelated(chosen: ChosenRows, dataset: str, other: str) -> str:
    pair = [chosen.session.snapshot.dataset(name) for name in (dataset, other)]
    if dataset == other or all(each.facts.family for each in pair):
        return ""
    undeclared = " and ".join(each.name for each in pair if not each.facts.family)
    return (
        f"\nIf {dataset} and {other} only number their scenes alike, ingest {undeclared} again with --family NAME, "
        "so that the two have different families."
    )


def refuse_ignored_dataset(chosen: ChosenRows) -> None:
    """Otherwise the rows of every dataset would be written, under the licence of the one that was named."""
    relation, named = chosen.relation, set(chosen.options.dataset)
    words = set(re.findall(r"\w+", relation.sql.lower()))
    has_others = named and {dataset.name for dataset in chosen.session.snapshot.datasets} - named
    reads_all = words & {*TABLES, *definition_names()} and "dataset" not in words
    if has_others and reads_all and not relation.columns(("dataset", "scene_id")):
        raise DrivehouseError(
            "--dataset cannot filter these rows, since they have no column dataset. Select it in --query, or filter "
            "on it there."
        )


def refuse_unusable_rows(chosen: ChosenRows, classes: list[str]) -> None:
    options, relation = chosen.options, chosen.relation
    if (options.split or options.exclude) and (rows := chosen.count("_export_scene = 0")):
        raise DrivehouseError(
            f"{rows:,} rows have a dataset and scene_id that name no scene of this warehouse, so they cannot be "
            "checked for leaks. Select both columns unchanged, or leave the rows out with "
            f"{_narrowed(chosen, '_export_scene > 0')}"
        )
    reads_instructions = re.search(r"\binstructions\b", relation.sql, re.IGNORECASE) and relation.column("path")
    if reads_instructions and (rows := chosen.count("path IS NULL")):
        lenders = {each.facts.borrows_from for each in chosen.session.snapshot.datasets}
        raise DrivehouseError(
            f"{rows:,} instructions have no path to imitate: wait and bypass examples take theirs from the "
            f"measurements of {', '.join(filter(None, lenders))}. Load those with `drivehouse ingest PATH`, or leave "
            f"the rows out with {_narrowed(chosen, 'path IS NOT NULL')}"
        )
    for column in classes:
        if rows := chosen.count(f"{quote_name(column)} IS NULL"):
            name = column if column.isidentifier() else quote_name(column)
            raise DrivehouseError(
                f"--balance {column}: {rows:,} rows have no {column}, so they belong to no class. "
                f"Leave them out with {_narrowed(chosen, f'{name} IS NOT NULL')}"
            )


def refuse_unclear_groups(chosen: ChosenRows, assignments: str) -> None:
    if chosen.options.split == SOURCE_SPLIT:
        column, unit = "split", "split in their source"
        key, remedy = _scene_column(chosen, "split"), "Give --split shares instead"
    elif chosen.options.group_by:
        column, unit = "group_key", chosen.options.group_by
        key, remedy = unit if unit.isidentifier() else f"({unit})", "Choose another --group-by"
    else:
        return
    missing = f"SELECT count(DISTINCT first_number) FROM {assignments} WHERE {column} IS NULL"
    if scenes := fetch_value(chosen.session, missing):
        raise DrivehouseError(
            f"{scenes:,} scenes have no {unit}, so they belong to no split. {remedy}, "
            f"or leave them out with {_narrowed(chosen, f'{key} IS NOT NULL')}"
        )
    straddling = statement("straddling_scene", assignments=assignments)
    for found in fetch_rows(chosen.session, straddling, {"is_by_source": column == "split"}):
        raise DrivehouseError(
            f"{found['scenes']:,} scenes have more than one {unit}, so they cannot go whole to one split: "
            f"{found['scene_id']} has {found['first']} and {found['last']}. {remedy}, or narrow the selection."
            + _if_unrelated(chosen, found["dataset"], found["other_dataset"])
        )


def refuse_held_out(chosen: ChosenRows, assignments: str) -> None:
    """Any named split may be trained on, unless its name, or with `source` its dataset, says that it is not."""
    session, is_by_source = chosen.session, chosen.options.split == SOURCE_SPLIT
    guarded = [name for name in filled_splits(chosen, assignments) if is_by_source or not is_for_evaluation(name)]
    if not chosen.options.split or not guarded:
        return
    query = statement("held_out_scenes", assignments=assignments, scenes=chosen.scenes)
    if not (holders := fetch_rows(session, query, {"names": guarded, "is_by_source": is_by_source})):
        return
    leaking = sorted({name for row in holders for name in row["destinations"]})
    condition, remedy = _scene_column(chosen, "is_held_out"), "Leave them out with"
    if is_by_source:  # The source's own val and test stay where they are.
        condition = f"({condition} AND {_scene_column(chosen, 'split')} IN ({', '.join(map(literal, leaking))}))"
    elif fetch_value(session, f"SELECT bool_and(is_held_out) FROM {assignments}"):
        remedy = "Every selected scene is held out, so export them without --split, with --split source, or to splits "
        remedy += "named like val and test. With other data added, leave them out with"
    counts = ", ".join(f"{row['scenes']:,} as {row['split']} in {row['dataset']}" for row in holders)
    hints = (_if_unrelated(chosen, row["namesake"], row["dataset"]) for row in holders if row["namesake"])
    raise DrivehouseError(
        f"The split {' and '.join(leaking)} would get scenes that their source holds out: {counts}. {remedy}\n"
        f"  {_narrowed(chosen, f'NOT {condition}')}\n"
        f"To train on them all the same, add --allow-held-out.{next(filter(None, hints), '')}"
    )
