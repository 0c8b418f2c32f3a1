"""Submit: stage a model's output, match it to the dataset, and commit it."""

import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from drivehouse.ingest.parsing.files import without_cycle_collection
from drivehouse.ingest.records import Batch, read_batches
from drivehouse.ingest.running.discovery import absolute
from drivehouse.ingest.submissions import answers, paths
from drivehouse.ingest.submissions.assessment import assess, notes_for
from drivehouse.ingest.submissions.matching import match
from drivehouse.ingest.submissions.staging import STAGED_SCHEMA, Staging
from drivehouse.ingest.timed_paths import Timing
from drivehouse.queries.errors import DrivehouseError, InputError, unknown_name
from drivehouse.queries.evaluation.tasks import dataset_row, tasks_of
from drivehouse.queries.labels import BASELINES
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Row, fetch_value
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.engine.table_views import read_files_sql
from drivehouse.warehouse.scores import with_current_scores
from drivehouse.warehouse.store.folder import Store, file_sha256
from drivehouse.warehouse.store.parquet import ROW_GROUP_ROWS, TableWriter, arrow_schema
from drivehouse.warehouse.store.snapshot import Submission
from drivehouse.warehouse.store.transaction import Notify, Transaction, writing

_FIELDS = ("scene_id", "frame", "variant", *paths.FIELDS, *answers.FIELDS)
_KEY_COLUMNS = ("scene_id", "frame", "agent")


@dataclass(frozen=True)
class SubmitOptions:
    model: str
    dataset: str
    task: str | None = None
    variant: str | None = None
    rate_hz: float | None = None
    y_right: bool = False
    renames: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.model.strip() or not self.model.isprintable():
            raise DrivehouseError("--model needs a name of printable characters.")
        if self.model in BASELINES:
            raise DrivehouseError(f"'{self.model}' is the name of a built-in baseline. Choose another.")


def submit(store: Store, data: Any, options: SubmitOptions, notify: Notify) -> Report:
    """Replace this model's rows for the dataset, for each task and variant that `data` holds."""
    with writing(store, notify) as transaction, Session(store, transaction.base) as session:
        added, counts, staging = _store(transaction, session, data, options)
        rows, added = assess(store, replace(transaction.base, submissions=tuple(added)), counts)
        notes = notes_for(session, staging, rows, added, transaction.base)
        _commit(transaction, added)
    return Report(rows, notes)


def submit_all(store: Store, outputs: Sequence[tuple[Any, SubmitOptions]], notify: Notify) -> None:
    """Store several outputs in one commit, without assessing them."""
    with writing(store, notify) as transaction, Session(store, transaction.base) as session:
        _commit(transaction, [s for output in outputs for s in _store(transaction, session, *output)[0]])


def _store(
    transaction: Transaction, session: Session, data: Any, options: SubmitOptions
) -> tuple[list[Submission], list[Row], Staging]:
    file = absolute(data) if isinstance(data, str | os.PathLike) else None
    staging = _staging(session, options)
    staged = transaction.scratch / f"{uuid.uuid4().hex}.parquet"
    last = _stage(file or data, staged, staging, options)
    if len(staging.made_for) > 1:
        raise InputError(last.origin, "it mixes answers to questions with answers about frames; split it")
    session.execute(f"CREATE OR REPLACE TEMP VIEW _staged AS FROM {read_files_sql([staged])}")
    counts = match(session, options.dataset, last.origin, last.unit)
    source = transaction.store.portable(file) if file else last.origin
    blank = Submission(options.model, options.dataset, "", None, source, file_sha256(file) if file else None, ())
    added = [
        _write(transaction, session, replace(blank, task=row["task"], variant=row["variant"]), staging)
        for row in counts
        if row["matched"]
    ]
    return added, counts, staging


def _commit(transaction: Transaction, added: list[Submission]) -> None:
    submissions = {submission.key: submission for submission in (*transaction.base.submissions, *added)}
    models, datasets = (", ".join(dict.fromkeys(getattr(s, name) for s in added)) for name in ("model", "dataset"))
    transaction.commit(
        with_current_scores(transaction, replace(transaction.base, submissions=tuple(submissions.values()))),
        f"submit {models} for {datasets}",
    )


def _staging(session: Session, options: SubmitOptions) -> Staging:
    dataset = dataset_row(session, options.dataset)
    if options.task not in (None, *tasks_of(dataset)):
        raise unknown_name(f"task of {options.dataset}", str(options.task), tasks_of(dataset))
    hint = f"The truth's own rate is {dataset['rate_hz']:g} Hz; yours may differ." if dataset["rate_hz"] else ""
    timing = Timing(options.rate_hz, options.y_right, hint)
    return Staging(dataset, options.task, options.variant, timing, frozenset(options.renames))


def _stage(data: Any, path: Path, staging: Staging, options: SubmitOptions) -> Batch:
    """Write every row to `path`. Returns the last batch, which says how to point at a row."""
    last, seen, is_paths = None, set[str](), None
    with (
        pq.ParquetWriter(str(path), STAGED_SCHEMA, use_dictionary=False) as writer,
        without_cycle_collection(),
    ):
        for last in filter(len, read_batches(data, options.renames, _FIELDS)):
            seen |= set(last.columns)
            is_paths = _holds_paths(last, staging) if is_paths is None else is_paths
            writer.write_table((paths.stage_paths if is_paths else answers.stage_answers)(last, staging))
    if last is None:
        raise DrivehouseError(f"{data if isinstance(data, Path) else 'The data'} holds no rows.")
    if not seen & ({"waypoints"} if is_paths else set(answers.ANSWER_FIELDS)):
        expected = "waypoints" if is_paths else "detected" if "hazard" in tasks_of(staging.dataset) else "label"
        raise InputError(last.origin, str(last.missing(expected)))
    has_both = "waypoints" in seen and seen & {"detected", "label"} and len(tasks_of(staging.dataset)) > 1
    if has_both and staging.task is None:
        raise InputError(last.origin, "it holds answers and waypoints; submit it once for each, with --task")
    return last


def _holds_paths(batch: Batch, staging: Staging) -> bool:
    tasks = tasks_of(staging.dataset)
    if staging.task or "trajectory" not in tasks or len(tasks) == 1:
        return (staging.task or tasks[0]) == "trajectory"
    return not {"detected", "label"} & set(batch.columns) and (
        "waypoints" in batch.columns or "task" not in batch.columns
    )


def _write(transaction: Transaction, session: Session, submission: Submission, staging: Staging) -> Submission:
    table = "predictions" if submission.task == "trajectory" else "answers"
    names = [name for name in arrow_schema(table).names if name not in ("dataset", "model")]
    columns = ", ".join(f"{'_matches' if name in _KEY_COLUMNS else '_staged'}.{name}" for name in names)
    matched = (
        "FROM _staged JOIN _matches USING (number) "
        "WHERE is_known AND _staged.task = ? AND _staged.variant IS NOT DISTINCT FROM ?"
    )
    key = [submission.task, submission.variant]
    modes = fetch_value(session, f"SELECT max(mode_rank) {matched}", key)
    with TableWriter(transaction.store, transaction.new_folder(), submission.dataset) as writer:
        # In order of scene, so that a query for some scenes skips the row groups of the others.
        rows = session.relation(f"SELECT {columns} {matched} ORDER BY _matches.scene_id, _matches.frame, mode", key)
        for batch in rows.to_arrow_reader(ROW_GROUP_ROWS):
            writer.write(table, dict(zip(names, batch.columns, strict=True)) | {"model": submission.model})
        made_for = min(staging.made_for) if submission.task == "crossing" else None
        return replace(submission, files=writer.finish(), modes=modes, made_for=made_for)
