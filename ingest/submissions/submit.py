"""Submit: parse each model's output, match, convert and score it, judge its reading, and commit all at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from drivehouse.ingest.running.executors import Placement
from drivehouse.ingest.submissions import earlier, report
from drivehouse.ingest.submissions.entry import Entry, matched_entries, write_entries
from drivehouse.ingest.submissions.options import Output
from drivehouse.ingest.submissions.refusals import require_sound_reading
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.report import Report
from drivehouse.warehouse.scores import scores_key, with_current_scores
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.snapshot import DataFile, Scores, Snapshot, Submission
from drivehouse.warehouse.store.transaction import Transaction, preparing

_NAMED_MODELS = 8


def submit(store: Store, outputs: Sequence[Output], placement: Placement) -> Report:
    """Each output replaces, or adds to, its model's rows for the tasks and variants that it holds."""
    with preparing(store, placement.notify) as draft:
        entries = matched_entries(draft, outputs, placement)
        baselines = write_entries(draft, entries, placement)
        for entry in entries:
            require_sound_reading(entry)
        with draft.committing() as transaction:
            _require_same_datasets(entries, transaction.base)
            if _appends_to_changed(entries, draft.base, transaction.base):
                baselines = write_entries(transaction, entries, placement)
            committed = _commit(transaction, entries, baselines)
        return report.report_of(store, entries, transaction.base, committed)


def _require_same_datasets(entries: Sequence[Entry], base: Snapshot) -> None:
    for entry in entries:
        if base.dataset(entry.dataset.name).files != entry.dataset.files:
            raise DrivehouseError(f"{entry.dataset.name} was ingested again while this ran. Submit again.")


def _appends_to_changed(entries: Sequence[Entry], began_on: Snapshot, base: Snapshot) -> bool:
    """Another process may have appended its shard meanwhile, and the repeats of that are yet to be found."""
    return any(
        earlier.held_as(began_on, submission) != earlier.held_as(base, submission)
        for entry in entries
        for submission in entry.submissions.values()
        if entry.output.options.append
    )


def _commit(transaction: Transaction, entries: Sequence[Entry], baselines: dict[str, list[DataFile]]) -> Snapshot:
    base = transaction.base
    added = [submission for entry in entries for submission in _submissions(transaction, entry)]
    contents = replace(
        base,
        submissions=tuple({each.key: each for each in (*base.submissions, *added)}.values()),
        datasets=tuple(
            replace(each, scores=Scores(scores_key(each), tuple(baselines[each.name])))
            if each.name in baselines
            else each
            for each in base.datasets
        ),
    )
    models, datasets = (list(dict.fromkeys(getattr(each, name) for each in added)) for name in ("model", "dataset"))
    named = ", ".join(models) if len(models) <= _NAMED_MODELS else f"{len(models)} models"
    return transaction.commit(with_current_scores(transaction, contents), f"submit {named} for {', '.join(datasets)}")


def _submissions(transaction: Transaction, entry: Entry) -> Iterator[Submission]:
    options = entry.output.options
    for board, written in entry.written.items():
        if not written.tally.total():
            continue
        made_for = min(written.made_for, default=None)
        submission = replace(entry.submissions[board], files=written.files, modes=written.modes, made_for=made_for)
        before = earlier.held_as(transaction.base, submission)
        if before and options.append:
            yield earlier.appended(before, submission)
            continue
        if before and not options.replace:
            answered = np.concatenate(written.answered)
            earlier.require_nothing_lost(transaction.store, entry.output, before, entry.items, answered)
        scores = Scores(scores_key(entry.dataset, written.files), written.score_files) if entry.reading else None
        yield replace(submission, scores=scores)
