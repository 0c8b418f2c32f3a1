"""Parses a model's files into one spool of keyed rows. Each file may be parsed on another machine."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from drivehouse.ingest.parsing.batch import Batch, Fields, error_at, missing_field, stop
from drivehouse.ingest.parsing.columns import Faults, mask, offsets_of
from drivehouse.ingest.parsing.containers import origin_of, read_batches, spans_files, with_files_joined
from drivehouse.ingest.parsing.errors import NoRowsError
from drivehouse.ingest.parsing.files import without_cycle_collection
from drivehouse.ingest.parsing.limits import MIB
from drivehouse.ingest.parsing.modes import holds_paths, unread_within
from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.ingest.parsing.spool import Spool
from drivehouse.ingest.submissions import answers, outputs, paths, rivals, world
from drivehouse.ingest.submissions.options import Output, SubmitOptions
from drivehouse.queries.errors import DrivehouseError, InputError, unknown_name
from drivehouse.warehouse.store.dataset import Dataset
from drivehouse.warehouse.store.folder import file_sha256
from drivehouse.warehouse.threads import in_threads

_BYTES_PER_JOB = 32 * MIB
_FIELDS = tuple(
    dict.fromkeys(
        ("scene_id", "frame", "variant", "agent", "recording", *paths.FIELDS, *answers.FIELDS, *world.CHALLENGE_FIELDS)
    )
)


@dataclass(frozen=True)
class ParseJob:
    inputs: tuple[Any, ...]
    first_input: int  # Its position among the model's.
    dataset: Dataset
    options: SubmitOptions
    scratch: Path
    is_shard: bool = False


@dataclass
class Parsed:
    """A model's parsed rows. Their columns `input` and `number` say where each came from."""

    spool: Spool = field(default_factory=Spool)
    are_paths: bool = True
    is_world: bool = False
    places: dict[int, tuple[str, str]] = field(default_factory=dict)  # Each input's name, and what its numbers count.
    fields: dict[str, None] = field(default_factory=dict)
    field_paths: Sequence[str] = ()  # Of the first rows, for a refusal to list.
    read: set[str] = field(default_factory=set)
    kept: outputs.FieldTypes = field(default_factory=dict)  # The fields that were not read, and go to `outputs`.
    if_the_truth: InputError | None = None  # The refusal that is due if what was read equals the truth.
    digests: list[str] = field(default_factory=list)
    several_lists: int = 0  # Answers in text whose list is the last of several.
    first_with_several_lists: str = ""

    def in_words(self, row: pa.Table) -> str:
        origin, unit = self.places[row["input"][0].as_py()]
        return f"{origin}, {unit} {row['number'][0]}"

    def error(self, row: pa.Table, reason: str) -> InputError:
        return error_at(*self.places[row["input"][0].as_py()], row["number"][0].as_py(), reason)


def parse_jobs(output: Output, dataset: Dataset, scratch: Path) -> list[ParseJob]:
    options = output.options
    if options.task not in (None, *dataset.facts.tasks):
        raise unknown_name(f"task of {dataset.name}", str(options.task), dataset.facts.tasks)
    fields = _fields(dataset, options)
    if len(output.inputs) > 1 and spans_files(output.inputs, fields):
        return [ParseJob(output.inputs, 0, dataset, options, scratch)]
    are_shards = len(output.inputs) > 1
    starts = np.arange(len(output.inputs))
    if are_shards and fields.are_nested:  # Often a small file per scene. --map has settled what each one holds.
        sizes = offsets_of(np.array([file.stat().st_size if file.exists() else 0 for file in output.files]))
        starts = np.unique(sizes[:-1] // _BYTES_PER_JOB, return_index=True)[1]
    return [
        ParseJob(output.inputs[start:stop], start, dataset, options, scratch, are_shards)
        for start, stop in pairwise([*starts.tolist(), len(output.inputs)])
    ]


def _fields(dataset: Dataset, options: SubmitOptions) -> Fields:
    is_trajectory = (options.task or next(iter(dataset.facts.tasks))) == "trajectory"
    has_answers = options.task != "trajectory" and set(dataset.facts.tasks) != {"trajectory"}
    is_settled = options.renames.keys() & {"waypoints", "x"}
    inspects = None if has_answers else rivals.may_be_answer if is_settled else rivals.may_be_the_models
    main, key = "waypoints" if is_trajectory else "label", dataset.facts.key_field
    names = (*_FIELDS, key) if key else _FIELDS
    return Fields(names, main, options.renames, inspects=inspects, frame_key=key, takes_any_name=True)


class _ParsedBatch(NamedTuple):
    batch: Batch
    rows: Array  # Of the batch, for each row of the table.
    table: pa.Table
    read: set[str]


def parse(job: ParseJob) -> Parsed:
    parsed = Parsed()
    positions = {origin_of(data): job.first_input + position for position, data in enumerate(job.inputs)}

    def reject(error: InputError) -> None:
        if not (job.is_shard and isinstance(error, NoRowsError)):
            raise error

    def batches() -> Iterator[Batch]:
        found = with_files_joined(read_batches(job.inputs, _fields(job.dataset, job.options), reject))
        for number, batch in enumerate(found):
            if is_challenge := world.is_challenge_file(batch):
                batch = world.as_plain_rows(batch, job.options.conventions.rate_hz)
            if not number:
                parsed.are_paths, parsed.is_world = _are_paths(batch, job), is_challenge or job.options.world
                parsed.field_paths = batch.field_paths()
            yield batch

    def of_batch(batch: Batch) -> _ParsedBatch:
        faults, read = Faults(len(batch)), set[str]()
        parse_rows = paths.parse_paths if parsed.are_paths else answers.parse_answers
        rows, table = parse_rows(batch, job.dataset, job.options, faults, read)
        faults.report(batch, stop)
        return _ParsedBatch(batch, rows, table, read)

    refused = threading.Event()
    with without_cycle_collection(), ThreadPoolExecutor(1) as hashing:
        files = [data for data in job.inputs if isinstance(data, Path) and data.is_file()]  # Reading names any other.
        digests = hashing.map(partial(file_sha256, is_abandoned=refused.is_set), files)
        try:
            tables = (_added(parsed, found, job, positions) for found in in_threads(of_batch, batches()))
            parsed.spool = Spool.of(tables, job.scratch)
        except BaseException:
            refused.set()
            raise
        parsed.digests = list(digests)
    if parsed.places:
        _require_one_kind(parsed, job)
    return parsed


def _added(parsed: Parsed, found: _ParsedBatch, job: ParseJob, positions: Mapping[str, int]) -> pa.Table:
    """Note what a batch held, and give its rows for the spool. `positions` are those of the inputs, by origin."""
    batch, rows, table, read = found
    parsed.read |= read
    if not parsed.places:
        parsed.if_the_truth = _other_answer(batch, table, job, parsed)
    origins = [batch.origin] if batch.row_origins is None else batch.row_origins
    parsed.places |= {positions[origin]: (origin, batch.unit) for origin in origins}
    inputs = np.broadcast_to(np.array([positions[origin] for origin in origins], np.int32), len(batch))
    parsed.fields |= dict.fromkeys([*batch.columns, *batch.parts_beside])
    if "waypoints" in batch.columns:
        parsed.fields |= {f"waypoints.{name}": None for name in unread_within(batch.columns["waypoints"])}
    others, types = outputs.other_fields(batch, parsed.read, ("text", *job.options.renames))
    parsed.kept = outputs.merged_types(parsed.kept, types)
    if len(rows) > len(batch):  # They go with a row's first mode.
        others = others.take(pa.array(rows, mask=np.diff(rows, prepend=-1) == 0))
    if parsed.are_paths and len(chosen := np.unique(rows[mask(table["is_one_of_several"])])):
        parsed.several_lists += len(chosen)
        place = f"{batch.origin_of(chosen[0])}, {batch.unit} {batch.numbers[chosen[0]]}"
        parsed.first_with_several_lists = parsed.first_with_several_lists or place
    table = table.append_column("fields", others).append_column("input", [inputs[rows]])
    return table.append_column("number", [batch.numbers[rows]])


def _other_answer(batch: Batch, table: pa.Table, job: ParseJob, parsed: Parsed) -> InputError | None:
    """A field that --map names on either side is settled."""
    mapped = job.options.renames.keys()
    if mapped & {"waypoints", "x", *answers.ANSWER_FIELDS}:
        return None
    if not parsed.are_paths:
        return answers.other_answer_field(batch, {*parsed.read, *mapped}, table)
    points = paths.expected_points(job.dataset, job.options.conventions)
    return paths.other_path_field(batch, {*parsed.read, *mapped}, points)


def _are_paths(batch: Batch, job: ParseJob) -> bool:
    tasks = list(job.dataset.facts.tasks)
    if job.options.task or "trajectory" not in tasks or len(tasks) == 1:
        return (job.options.task or tasks[0]) == "trajectory"
    return not {"detected", "label"} & set(batch.columns) and (
        holds_paths(batch, "waypoints") or "task" not in batch.columns
    )


def _require_one_kind(parsed: Parsed, job: ParseJob) -> None:
    origin, tasks = next(iter(parsed.places.values()))[0], job.dataset.facts.tasks
    has_paths = "waypoints" in parsed.fields or {"x", "y"} <= set(parsed.fields)
    if parsed.are_paths and not has_paths:
        raise InputError(origin, missing_field("waypoints", parsed.field_paths))
    if not parsed.are_paths and not parsed.read & set(answers.ANSWER_FIELDS):
        reason = missing_field("detected" if "hazard" in tasks else "label", parsed.field_paths)
        raise InputError(origin, f"{reason}. The tasks of {job.dataset.name} are {', '.join(tasks)}")
    has_both = "waypoints" in parsed.fields and {"detected", "label"} & set(parsed.fields)
    if has_both and "trajectory" in tasks and len(tasks) > 1 and job.options.task is None:
        raise InputError(origin, "it holds answers and waypoints; submit it once for each, with --task")


def joined(output: Output, parts: Sequence[Parsed]) -> Parsed:
    filled = [part for part in parts if part.places]
    if not filled:
        raise DrivehouseError(f"{output.origin} holds no rows.")
    if len({part.are_paths for part in filled}) > 1:
        raise InputError(output.origin, "some files hold answers and some waypoints; submit each kind by itself")
    if len({part.is_world for part in filled}) > 1:
        raise InputError(output.origin, "only some files are Argoverse challenge files; add the others with --append")
    whole = replace(Parsed(), are_paths=filled[0].are_paths, is_world=filled[0].is_world)
    for part in parts:
        whole.spool += part.spool
        whole.places |= part.places
        whole.fields |= part.fields
        whole.read |= part.read
        whole.kept = outputs.merged_types(whole.kept, part.kept)
        whole.if_the_truth = whole.if_the_truth or part.if_the_truth
        whole.digests += part.digests
        whole.several_lists += part.several_lists
        whole.first_with_several_lists = whole.first_with_several_lists or part.first_with_several_lists
    return whole
