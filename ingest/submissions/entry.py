"""One model's output on its way in: parsed and matched, then written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice

import numpy as np

from drivehouse.ingest.formats.reader import digest
from drivehouse.ingest.parsing.blocks import AMBIGUOUS_FLAT_LIST, layout_of
from drivehouse.ingest.parsing.conventions import ACCELERATIONS, Y_LEFT
from drivehouse.ingest.submissions import earlier, world
from drivehouse.ingest.submissions.matching import Matched, TaskVariant, TruthItems, in_words, items_of, match
from drivehouse.ingest.submissions.options import Output
from drivehouse.ingest.submissions.parse import Parsed, joined, parse, parse_jobs
from drivehouse.ingest.submissions.paths import Reading, expected_points, has_log_weights
from drivehouse.ingest.submissions.repeats import DifferingRepeatError
from drivehouse.ingest.submissions.start_speeds import StartSpeeds
from drivehouse.ingest.submissions.storing import AnswerJob, Part, PathJob, Written
from drivehouse.ingest.submissions.trial import SAMPLED_BYTES, SAMPLED_MODES
from drivehouse.ingest.workers.executors import Placement, run_all
from drivehouse.queries.errors import InputError
from drivehouse.warehouse.derived.parts import parts_of
from drivehouse.warehouse.derived.recipes import TASK
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.store.dataset import Dataset
from drivehouse.warehouse.store.snapshot import Submission
from drivehouse.warehouse.writes.transaction import Draft, Transaction

_MIN_BYTES_FOR_PROCESSES = 16 * 2**20
_MODELS_PER_JOB = 8

Writer = Draft | Transaction


@dataclass
class Entry:
    output: Output
    dataset: Dataset
    parsed: Parsed
    items: TruthItems
    matched: Matched
    reading: Reading | None
    start_speeds: StartSpeeds
    submissions: dict[TaskVariant, Submission] = field(default_factory=dict)  # Without their files yet.
    written: dict[TaskVariant, Written] = field(default_factory=dict)

    @property
    def all_written(self) -> Written:
        whole = Written()
        for written in self.written.values():
            whole.add(written)
        return whole


def matched_entries(draft: Draft, outputs: Sequence[Output], placement: Placement) -> list[Entry]:
    datasets = [draft.base.dataset(output.options.dataset) for output in outputs]
    jobs = [parse_jobs(*pair, draft.scratch) for pair in zip(outputs, datasets, strict=True)]
    files = [file for output in outputs for file in output.files]
    json_bytes = sum(file.stat().st_size for file in files if ".json" in file.name and file.exists())
    flat = [job for own in jobs for job in own]
    with (placement if files else Placement()).executor(len(flat), json_bytes >= _MIN_BYTES_FOR_PROCESSES) as executor:
        results = iter(run_all(executor, parse, flat))
    entries = []
    with Session(draft.store, draft.base) as session:
        items_for = cache(lambda name, are_paths: items_of(session, draft.base.dataset(name), are_paths))
        speeds_for = cache(lambda name, items: StartSpeeds(draft.store, draft.base, name, items))
        for output, dataset, own in zip(outputs, datasets, jobs, strict=True):
            parsed = joined(output, list(islice(results, len(own))))
            items = items_for(dataset.name, parsed.are_paths)
            if parsed.is_world:
                world.require_world_frame(output, dataset)
            matched = match(output, parsed, items)
            parsed.spool = world.in_ego_frames(
                draft, output, dataset, parsed.spool, items.keys, matched.items, is_world=parsed.is_world
            )
            reading = _reading(output, dataset, parsed) if parsed.are_paths else None
            speeds = speeds_for(dataset.name, items)
            if reading and reading.conventions.points == ACCELERATIONS:
                parsed.spool = speeds.added_to(parsed.spool, matched.items, output.origin, draft.scratch)
            entry = Entry(output, dataset, parsed, items, matched, reading, speeds)
            places = (output.urls.get(file) or draft.store.portable(file) for file in output.files)
            source = ", ".join(places) or output.origin
            fingerprint = digest(parsed.digests) if len(parsed.digests) > 1 else next(iter(parsed.digests), None)
            for task_variant in sorted(entry.matched.tallies, key=str):
                blank = Submission(output.model, dataset.name, *task_variant, source, fingerprint, ())
                entry.submissions[task_variant] = replace(blank, as_is=output.options.as_is, output_fields=parsed.kept)
            entries.append(entry)
    return entries


def _reading(output: Output, dataset: Dataset, parsed: Parsed) -> Reading:
    conventions = (
        replace(output.options.conventions, scale=1, axes=Y_LEFT) if parsed.is_world else output.options.conventions
    )
    layout = layout_of(parsed.spool, expected_points(dataset, conventions), are_places=not conventions.are_controls)
    if layout.flat_length and layout.flat_length % 6 == 0:
        raise InputError(output.origin, f"field waypoints: {layout.flat_length} numbers in {AMBIGUOUS_FLAT_LIST}")
    return Reading(conventions, layout, has_log_weights(parsed.spool, parsed.read))


def write_entries(writer: Writer, entries: Sequence[Entry], placement: Placement) -> None:
    """Fills in each entry's `written`."""
    parts = []
    for entry in entries:
        entry.written = {task_variant: Written() for task_variant in entry.submissions}
        parts += [
            (entry, part) for task_variant in entry.submissions if (part := _whole_part(writer, entry, task_variant))
        ]
    owners = {part.submission.key: entry for entry, part in parts}
    jobs: list[AnswerJob | PathJob] = [
        AnswerJob(writer.store, entry.items.keys, (replace(part, folder=writer.new_folder()),))
        for entry, part in parts
        if not entry.reading
    ]
    for dataset in {entry.dataset.name: entry.dataset for entry, _ in parts if entry.reading}.values():
        own = [part for _, part in parts if part.reading and part.submission.dataset == dataset.name]
        jobs += _path_jobs(writer, dataset, own)
    try:
        with placement.executor(len(jobs), wants_processes=False) as executor:
            results = run_all(executor, _run, jobs)
    except DifferingRepeatError as error:
        raise _repeat_error(writer, owners[error.submission.key], error) from None
    for job, written in zip(jobs, results, strict=True):
        for part, of_part in zip(job.parts, written, strict=True):
            owners[part.submission.key].written[part.submission.key[2:]].add(of_part)


def _run(job: AnswerJob | PathJob) -> list[Written]:
    return job()


def _whole_part(writer: Writer, entry: Entry, task_variant: TaskVariant) -> Part | None:
    if not len(rows := entry.matched.rows_of(task_variant)):
        return None
    submission, spool, items = entry.submissions[task_variant], entry.parsed.spool, entry.matched.items[rows]
    before = earlier.held_as(writer.base, submission) if entry.output.options.append else None
    repeated = earlier.rows_answering(writer.store, before, entry.items, items) if before else None
    share = min(SAMPLED_MODES / len(rows), SAMPLED_BYTES * len(spool) / spool.size_bytes / len(rows))
    weights = (np.asarray(page["weight"]) for page in spool) if entry.reading else ()
    has_probabilities = not all(np.isnan(own).all() for own in weights)
    whole = Part(submission, writer.scratch, spool, rows, items, repeated, entry.reading, share)
    return replace(whole, is_scored=not before, has_probabilities=has_probabilities)


def _path_jobs(writer: Writer, dataset: Dataset, parts: list[Part]) -> Iterator[PathJob]:
    for runs in parts_of(writer.store, dataset, dataset.facts.tasks[TASK].truth):
        for first in range(0, len(parts), _MODELS_PER_JOB):
            own = []
            for part in parts[first : first + _MODELS_PER_JOB]:
                # With another type of bounds, NumPy would first convert all the items.
                within = slice(*np.searchsorted(part.items, np.array([runs[0].start, runs[-1].stop], part.items.dtype)))
                own.append(replace(part, folder=writer.new_folder(), rows=part.rows[within], items=part.items[within]))
            yield PathJob(writer.store, dataset, runs, tuple(own))


def _repeat_error(writer: Writer, entry: Entry, error: DifferingRepeatError) -> InputError:
    key = in_words(entry.items.keys.take(error.later["item"]).to_pylist()[0])
    if error.earlier["input"][0].is_valid:
        place = entry.parsed.in_words(error.earlier)
    else:
        before = earlier.held_as(writer.base, error.submission)
        place = f"the earlier submission, from {before and before.source}"
    remedy = " Several modes go in one row, or need a field mode." if entry.reading else ""
    return entry.parsed.error(error.later, f"a duplicate of {place} ({key}), with another answer.{remedy}")
