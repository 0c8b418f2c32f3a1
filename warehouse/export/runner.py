"""The export, from options to a published folder."""

from collections import Counter
from itertools import chain, repeat
from pathlib import Path

from drivehouse.queries.errors import DrivehouseError, explaining_os_errors
from drivehouse.queries.report import SYNTHETIC_NOTE, Report
from drivehouse.queries.split_names import is_for_evaluation
from drivehouse.queries.sqltext import expression
from drivehouse.warehouse.engine.memory import EXPORT_LIMITS_MB, with_bounded_memory
from drivehouse.warehouse.engine.read_only import require_one_select
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.export import rebuild
from drivehouse.warehouse.export.axes import describe_axes
from drivehouse.warehouse.export.card import dataset_card
from drivehouse.warehouse.export.exclusion import scenes_of
from drivehouse.warehouse.export.folder import check_contents, check_place, publishing
from drivehouse.warehouse.export.guards import refuse_ignored_dataset
from drivehouse.warehouse.export.manifest import CARD_NAME, MANIFEST_NAME, Manifest, read_manifest
from drivehouse.warehouse.export.notes import caveats
from drivehouse.warehouse.export.options import ExportOptions
from drivehouse.warehouse.export.plan import Plan, plan_export
from drivehouse.warehouse.export.writing import write_splits
from drivehouse.warehouse.store.transaction import sync


def export(
    session: Session,
    out: Path,
    options: ExportOptions,
    *,
    from_manifest: Path | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
) -> Report:
    """Write the export to the resolved path `out`, unless it is a dry run. Returns one row per split."""
    with explaining_os_errors(out):
        recorded = read_manifest(from_manifest) if from_manifest else None
        if recorded and options != ExportOptions():
            raise DrivehouseError(
                f"--from takes every option from the manifest. To vary them, edit: {recorded.command}"
            )
        if not dry_run:
            check_place(out, session.store)
            check_contents(out, overwrite)

        def run() -> Report:
            plan = _replan(session, recorded, dry_run) if recorded else _plan(session, options, dry_run)
            if dry_run:
                closing = "Dry run: nothing was written." + (" The counts match the manifest's." if recorded else "")
                return _report(session, plan, caveats(plan, {}), [closing])
            with publishing(out, overwrite) as folder:
                manifest = write_splits(session, plan, folder)
                if recorded:
                    _refuse_changes(session, recorded, rebuild.changed_values(recorded, manifest))
                notes = _write_descriptions(folder, plan, manifest)
            return _report(session, plan, notes, _closing(session, out, manifest, recorded))

        return with_bounded_memory(session, EXPORT_LIMITS_MB, run)


def _plan(session: Session, options: ExportOptions, dry_run: bool) -> Plan:
    scenes_to_exclude = [scene for name in options.exclude for scene in scenes_of(session, name)]
    plan = plan_export(session, options, scenes_to_exclude, counts_only=dry_run)
    refuse_ignored_dataset(plan.chosen)
    return plan


def _replan(session: Session, recorded: Manifest, dry_run: bool) -> Plan:
    session.saved |= {each.name: each for each in recorded.saved}
    _require_only_reading(session, recorded.options)
    excluded = list(zip(chain(recorded.excluded_families, repeat(None)), recorded.excluded_scenes, strict=False))
    # The first release guarded only splits named like train. What it let into others is rebuilt, and the card says so.
    has_leaked = bool(recorded.options.shares) and any(
        split.held_out_scenes and not is_for_evaluation(name) for name, split in recorded.splits.items()
    )
    try:
        plan = plan_export(
            session,
            recorded.options,
            excluded,
            counts_only=dry_run,
            has_leaked=has_leaked,
            only_columns=recorded.columns,
        )
    except DrivehouseError as error:
        raise DrivehouseError(rebuild.explanation(recorded, session.snapshot, [str(error)])) from None
    _refuse_changes(session, recorded, rebuild.changed_counts(recorded, plan))
    return plan


def _require_only_reading(session: Session, options: ExportOptions) -> None:
    """A manifest may come from anyone, and must not be able to write."""
    advice = "A manifest's SQL may only read. If you trust this one, run its `command` yourself."
    arguments = "".join((options.table or "").partition("(")[1:])
    # Without a bracket there is no subquery, and the text may be a column's name that needs quoting.
    expressions = [text for text in (options.where, options.group_by) if text and "(" in text]
    for sql in (
        options.query,
        f"FROM range{arguments}",
        *(f"SELECT {expression(e, 'The manifest')}" for e in expressions),
    ):
        require_one_select(
            session.connection, sql or "SELECT 1", advice, ("read_csv", "read_json", "read_parquet", *session.saved)
        )


def _refuse_changes(session: Session, recorded: Manifest, changes: list[str]) -> None:
    if changes:
        raise DrivehouseError(rebuild.explanation(recorded, session.snapshot, changes))


def _write_descriptions(folder: Path, plan: Plan, manifest: Manifest) -> list[str]:
    """Write the card and the manifest. Returns the card's caveats."""
    notes = caveats(plan, sum((Counter(split.missing_images) for split in manifest.splits.values()), Counter()))
    for name, contents in ((CARD_NAME, dataset_card(manifest, notes).encode()), (MANIFEST_NAME, manifest.to_json())):
        (folder / name).write_bytes(contents)
        sync(folder / name)
    return notes


def _closing(session: Session, out: Path, manifest: Manifest, recorded: Manifest | None) -> list[str]:
    size_mb = sum(file.size_bytes for split in manifest.splits.values() for file in split.files) / 1e6
    checked = " No scene is in two splits." if len(manifest.splits) > 1 else ""
    notes = [f"Wrote {manifest.rows:,} rows ({size_mb:,.1f} MB) to {out}.{checked}"]
    if recorded:
        notes += ["Rebuilt with the same rows in the same order.", *rebuild.changed_inputs(recorded, session.snapshot)]
    return notes


def _report(session: Session, plan: Plan, notes: list[str], closing: list[str]) -> Report:
    terms = [(dataset.name, dataset.facts) for dataset in plan.datasets]
    return Report(
        plan.splits,
        [
            f"Axes: {describe_axes(plan.options.y_right)}.",
            *notes,
            *(f"Licence of {name}: {facts.licence}. {facts.use_limits}".strip() for name, facts in terms),
            *([SYNTHETIC_NOTE] if session.snapshot.is_synthetic else []),
            *closing,
        ],
        {"classes": plan.classes},
    )
