"""The export, from options to a published folder."""

from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

from drivehouse.queries.errors import DrivehouseError, explaining_os_errors
from drivehouse.queries.messages import Command, Message
from drivehouse.queries.report import SYNTHETIC_NOTE, Report
from drivehouse.queries.sqltext import expression
from drivehouse.warehouse.buckets import BucketUrl
from drivehouse.warehouse.engine.memory import EXPORT_LIMITS_MB, with_bounded_memory
from drivehouse.warehouse.engine.read_only import require_one_select
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.export import rebuild
from drivehouse.warehouse.export.axes import describe_axes
from drivehouse.warehouse.export.bucket_folder import BucketFolder
from drivehouse.warehouse.export.card import dataset_card
from drivehouse.warehouse.export.exclusion import scenes_of
from drivehouse.warehouse.export.folder import LocalFolder
from drivehouse.warehouse.export.forms.answers import submit_commands
from drivehouse.warehouse.export.known_splits import KnownSplits, settle_splits
from drivehouse.warehouse.export.manifest import CARD_NAME, MANIFEST_NAME, Manifest, SnapshotStamp, read_manifest
from drivehouse.warehouse.export.notes import caveats
from drivehouse.warehouse.export.options import ExportOptions
from drivehouse.warehouse.export.plan import Plan, plan_export
from drivehouse.warehouse.export.recording import NewDeal, new_deals, record
from drivehouse.warehouse.export.writing import write_splits
from drivehouse.warehouse.store.folder import sync
from drivehouse.warehouse.writes.transaction import Notify, ignore_note

DRY_RUN_NOTE = "Dry run: nothing was written."


def export(
    session: Session,
    out: Path | BucketUrl,
    options: ExportOptions,
    *,
    from_manifest: Path | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    may_record: bool = True,
    notify: Notify = ignore_note,
) -> Report:
    """Write the export to a resolved path or to a bucket, unless it is a dry run. Returns one row per split.

    With `may_record`, held-out shares of a dataset that has no splits are committed to the warehouse.
    """
    with explaining_os_errors(out):
        recorded = read_manifest(from_manifest) if from_manifest else None
        if recorded and options != ExportOptions():
            raise DrivehouseError(
                f"--from takes every option from the manifest. To vary them, edit: {recorded.command}"
            )
        place = (
            LocalFolder(out, overwrite, session.store)
            if isinstance(out, Path)
            else BucketFolder(out, overwrite, notify)
        )
        if not dry_run:
            place.check()

        known = settle_splits(session, recorded.options if recorded else options, recorded)
        # A manifest from before the warehouse kept split rules was made without any, and is rebuilt so.
        may_record &= not recorded or recorded.split_rules is not None

        def run() -> Report:
            plan = _replan(session, known, recorded, dry_run) if recorded else _plan(session, known, options, dry_run)
            deals = new_deals(plan)
            recordable = [deal for deal in deals if deal.is_recordable and may_record]
            if dry_run:
                closing = DRY_RUN_NOTE + (" The counts match the manifest's." if recorded else "")
                return _report(session, plan, caveats(plan, {}), [*_on_deals(deals, recordable, "would be"), closing])
            with place.publishing() as folder:
                manifest = write_splits(session, plan, folder, notify)
                if recorded:
                    _refuse_changes(known, recorded, rebuild.changed_values(recorded, manifest))
                    manifest = replace(manifest, split_rules=recorded.split_rules)
                notes = _write_descriptions(folder, plan, manifest)
                place.deliver(folder)
                if recordable:  # Last, so that an export that fails records nothing.
                    if committed := record(plan, recordable, notify):
                        _write_descriptions(folder, plan, replace(manifest, snapshot=SnapshotStamp.of(committed)))
                    else:
                        recordable = []
            closing_notes = [*_on_deals(deals, recordable, "are"), *_closing(known, out, manifest, recorded)]
            return _report(session, plan, notes, closing_notes)

        return with_bounded_memory(session, EXPORT_LIMITS_MB, run)


def _plan(session: Session, known: KnownSplits, options: ExportOptions, dry_run: bool) -> Plan:
    scenes_to_exclude = [scene for name in options.exclude for scene in scenes_of(session, name)]
    return plan_export(session, options, known, scenes_to_exclude, counts_only=dry_run)


def _replan(session: Session, known: KnownSplits, recorded: Manifest, dry_run: bool) -> Plan:
    session.saved |= {saved.name: saved for saved in recorded.saved}
    _require_only_reading(session, recorded.options)
    excluded = list(zip(chain(recorded.excluded_families, repeat(None)), recorded.excluded_scenes, strict=False))
    try:
        plan = plan_export(session, recorded.options, known, excluded, counts_only=dry_run, rebuilt=recorded)
    except DrivehouseError as error:
        raise DrivehouseError(rebuild.explanation(recorded, known.snapshot, [str(error)])) from None
    _refuse_changes(known, recorded, rebuild.changed_counts(recorded, plan))
    return plan


def _on_deals(deals: list[NewDeal], recorded: list[NewDeal], verb: str) -> list[str]:
    return [
        deal.note(f"{deal.dataset} had no splits, so these {verb} recorded for scoring and later exports, as by")
        if deal in recorded
        else deal.note(
            f"The warehouse does not record these splits of {deal.dataset}, so it would score a model on the scenes "
            "that it was trained on too. To record them, run"
        )
        for deal in deals
    ]


def _require_only_reading(session: Session, options: ExportOptions) -> None:
    """A manifest may come from anyone, and must not be able to write."""
    advice = "A manifest's SQL may only read. If you trust this one, run its `command` yourself."
    arguments = "".join((options.table or "").partition("(")[1:])
    texts = (options.where, options.group_by, options.prompt, options.answer)
    # Without a bracket there is no subquery, and the text may be a column's name that needs quoting.
    expressions = [text for text in texts if text and "(" in text]
    for sql in (
        options.query,
        f"FROM range{arguments}",
        *(f"SELECT {expression(e, 'The manifest')}" for e in expressions),
    ):
        require_one_select(
            session.connection, sql or "SELECT 1", advice, ("read_csv", "read_json", "read_parquet", *session.saved)
        )


def _refuse_changes(known: KnownSplits, recorded: Manifest, changes: list[str]) -> None:
    if changes:
        raise DrivehouseError(rebuild.explanation(recorded, known.snapshot, changes))


def _write_descriptions(folder: Path, plan: Plan, manifest: Manifest) -> list[str]:
    """Write the card and the manifest. Returns the card's caveats."""
    notes = caveats(plan, manifest.splits.values())
    for name, contents in ((CARD_NAME, dataset_card(manifest, notes).encode()), (MANIFEST_NAME, manifest.to_json())):
        (folder / name).write_bytes(contents)
        sync(folder / name)
    return notes


def _closing(known: KnownSplits, out: Path | BucketUrl, manifest: Manifest, recorded: Manifest | None) -> list[str]:
    size_mb = sum(file.size_bytes for split in manifest.splits.values() for file in split.files) / 1e6
    checked = manifest.separation and f" {manifest.separation}."
    media = manifest.media and f" and {manifest.media.files:,} media files ({manifest.media.size_bytes / 1e6:,.1f} MB)"
    notes = [f"Wrote {manifest.rows:,} rows ({size_mb:,.1f} MB){media or ''} to {out}.{checked}"]
    notes += [Message("To score a model's answers: ", Command(command)) for command in submit_commands(manifest)]
    if recorded:
        notes += ["Rebuilt with the same rows in the same order.", *rebuild.changed_inputs(recorded, known.snapshot)]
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
