"""Decides every row of an export and its split, without writing anything."""

from dataclasses import dataclass

from drivehouse.queries.sqltext import Row, fetch_rows, quote_name
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.export import counts, exclusion, guards, images, staging
from drivehouse.warehouse.export.axes import Mirror, plan_mirror
from drivehouse.warehouse.export.options import ExportOptions
from drivehouse.warehouse.export.sampling import sample_rows
from drivehouse.warehouse.export.source import Source, open_source
from drivehouse.warehouse.export.splits import assign_scenes, split_names


@dataclass(frozen=True)
class Plan:
    options: ExportOptions
    source: Source
    columns: list[str]
    sort_key: list[str]
    mirror: Mirror | None
    rows_sql: str  # One split's rows in order, given its name as the only parameter.
    splits: list[Row]
    classes: list[Row]
    excluded_scenes: list[str]
    datasets: list[str]  # Those whose data is in the rows.
    has_carla_scenes: bool
    has_hazards: bool


def plan_export(
    session: Session, options: ExportOptions, scenes_to_exclude: list[str], *, counts_only: bool = False
) -> Plan:
    """With `counts_only`, columns that no count needs are not read, and the plan cannot be written."""
    source = open_source(session, options)
    columns = staging.output_columns(source, options)
    balance = [source.resolve(name, "--balance") for name in options.balance]
    mirror = plan_mirror(session, source, columns) if options.y_right else None
    consulted = source.columns(("image", "image_dataset") if options.images else ())
    classes = counts.class_columns(columns, balance)
    needed = [name for names in classes for name in names] if counts_only else [*columns, *balance]
    staging.stage_rows(session, source, options, [*needed, *consulted])
    excluded = exclusion.drop_scenes(session, scenes_to_exclude)
    staging.require_rows(session, source, options, excluded_scenes=len(excluded))

    guards.refuse_unknown_scenes(session, options)
    guards.refuse_missing_paths(session, source, options)
    guards.refuse_missing_classes(session, balance, options)
    assign_scenes(session, options)
    guards.refuse_unclear_groups(session, source, options)
    guards.refuse_held_out(session, source, options)
    names = split_names(session, options)

    key = staging.sort_key(session, source)
    sample_rows(session, options, names, balance, key)
    splits = counts.split_counts(session, names)
    relation = images.with_references(session, source) if options.images else "_export_rows"
    added = images.REFERENCE_COLUMNS if options.images else ()
    held = fetch_rows(
        session,
        "SELECT dataset, bool_or(town IS NOT NULL) AS has_towns FROM _export_assignments "
        "WHERE number IN (SELECT _export_scene FROM _export_rows) GROUP BY dataset",
    )
    used = {row["dataset"] for row in held} | _lenders(session, source, options, relation)
    return Plan(
        options=options,
        source=source,
        columns=columns,
        sort_key=key,
        mirror=mirror,
        rows_sql=(
            f"SELECT {', '.join(map(quote_name, [*columns, *added]))} FROM {relation} "
            "WHERE _export_scene IN (SELECT number FROM _export_assignments WHERE split = ?) "
            f"ORDER BY {', '.join(map(quote_name, key))}"
        ),
        splits=splits,
        classes=counts.class_counts(session, splits, classes),
        excluded_scenes=excluded,
        datasets=_credited(session, options, used),
        has_carla_scenes=any(row["has_towns"] for row in held),
        has_hazards=any(each.rows("hazards") for each in session.snapshot.datasets if each.name in used),
    )


def _lenders(session: Session, source: Source, options: ExportOptions, relation: str) -> set[str]:
    """The datasets that lend images or paths to another's rows."""
    columns = ["image_dataset"] if source.column("image_dataset") and not source.unique_key else []
    columns += [images.HOLDER] if options.images else []
    queries = (
        f"SELECT DISTINCT {column}::VARCHAR AS name FROM {relation} WHERE {column} IS NOT NULL" for column in columns
    )
    return {row["name"] for query in queries for row in fetch_rows(session, query)}


def _credited(session: Session, options: ExportOptions, used: set[str | None]) -> list[str]:
    """Rows of no known scene may come from any of the datasets that were named, or from any at all."""
    names = [dataset.name for dataset in session.snapshot.datasets]
    if None in used:
        used = used | set(options.dataset or names)
    return sorted(name for name in names if name in used)
