"""The table macros hazard_distribution and class_counts, over a Polars frame."""

from typing import TypeVar

import polars as pl

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.hazards.udf import hazard_category

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

_HAZARD_COLUMNS = ("description", "hazard", "hazard_category")
_TEXT_COLUMNS = (
    "dataset",
    "scene_id",
    "split",
    "task",
    "label",
    "difficulty",
    "edit_status",
    *_HAZARD_COLUMNS,
)


def _labelled_rows(frame: pl.DataFrame | pl.LazyFrame, one_of: tuple[str, ...]) -> pl.LazyFrame:
    """The frame's rows under one set of names. Columns that it lacks are null."""
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        raise DrivehouseError(f"Expected a Polars frame, such as house.scan('samples'), not a {type(frame).__name__}.")
    names = frame.collect_schema().names()
    if not set(one_of) & set(names):
        raise DrivehouseError(f"Expected one of the columns {', '.join(one_of)}; the frame has {', '.join(names)}.")
    types = dict.fromkeys(_TEXT_COLUMNS, pl.String) | {"frame": pl.Int64}
    columns = [(pl.col(name) if name in names else pl.lit(None)).cast(to).alias(name) for name, to in types.items()]
    category = pl.coalesce("hazard_category", hazard_category(pl.coalesce("hazard", "description")))
    is_accepted = pl.col("edit_status").fill_null("ok") == "ok"
    return frame.lazy().with_columns(columns).with_columns(category=pl.when(is_accepted).then(category))


def _like(frame: Frame, result: pl.LazyFrame) -> Frame:
    return result if isinstance(frame, pl.LazyFrame) else result.collect()


def hazard_distribution(frame: Frame) -> Frame:
    """One row per dataset and hazard category, from rows of `hazards` or `samples`.

    Only `samples` carries your corrections of categories.
    """
    counts = (
        _labelled_rows(frame, _HAZARD_COLUMNS)
        .drop_nulls("category")
        .group_by("dataset", "category")
        .agg(n=pl.len().cast(pl.Int64))
        .with_columns(share=pl.col("n") / pl.col("n").sum().over("dataset"))
        .sort("dataset", "n", "category", descending=[False, True, False], nulls_last=True)
    )
    return _like(frame, counts)


def class_counts(frame: Frame) -> Frame:
    """One row per dataset, split, task and class, from rows of `intents`, `hazards` or `samples`.

    `split` is null unless the frame has it: join `scenes` to `intents` first.
    """
    rows = _labelled_rows(frame, ("label", "difficulty", *_HAZARD_COLUMNS))
    tasks = ((pl.col("task"), "label"), (pl.lit("difficulty"), "difficulty"), (pl.lit("hazard"), "category"))
    statements = pl.concat(
        [rows.select("dataset", "scene_id", "frame", "split", task=task, label=label) for task, label in tasks]
    )
    group = ["dataset", "split", "task", "label"]
    frames = pl.struct("scene_id", "frame").filter(pl.col("frame").is_not_null()).n_unique()
    counts = (
        statements.drop_nulls("label")
        .group_by(group)
        .agg(n=pl.len().cast(pl.Int64), frames=frames.cast(pl.Int64))
        .sort(group, nulls_last=True)
    )
    return _like(frame, counts)
