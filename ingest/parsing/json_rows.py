"""JSON as rows: one per line, an array of them, an object keyed by scene id, or what pandas writes."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.json

from drivehouse.ingest.parsing.batch import Batch, Fields, Reject, error_at, folded
from drivehouse.ingest.parsing.columns import NO_ARROW_TYPE
from drivehouse.ingest.parsing.decoding import decode
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.field_paths import steps_of
from drivehouse.ingest.parsing.files import filled_lines, line_chunks, read_limited, unpacked
from drivehouse.ingest.parsing.limits import MAX_FIELDS, MAX_LINE_BYTES, MAX_NESTING, MIB
from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.queries.errors import InputError
from drivehouse.warehouse.threads import in_threads

ROWS_PER_BATCH = 2048  # A row of six 64-point modes is 70 KB of Python objects.
_BYTES_PER_BATCH = 4 * MIB  # Of JSONL.
_SAMPLED_LINES = 8
_OPENS_A_DOCUMENT = re.compile(rb"[\xef\xbb\xbf\s]*(\[|\{\s*?\n)")
_WRAPPERS = ("results", "predictions", "outputs", "data", "rows", "samples")


def json_batches(path: Path, fields: Fields, reject: Reject) -> Iterator[Batch]:
    is_one_document = _is_one_document(path)
    with unpacked(path) as stream:
        if is_one_document:
            yield from document_batches(str(path), decode(read_limited(stream, path)), fields, reject)
        else:
            read = partial(_with_columns, fields.are_nested)
            for first_number, lines, columns in in_threads(read, line_chunks(stream, path, _BYTES_PER_BATCH)):
                if columns:
                    yield Batch(str(path), "line", np.arange(len(lines)) + first_number, columns)
                else:
                    yield from _line_batches(path, first_number, lines, reject)


def _with_columns(
    takes_nesting: bool, chunk: tuple[int, list[bytes]]
) -> tuple[int, list[bytes], dict[str, pa.Array] | None]:
    return *chunk, _arrow_columns(chunk[1], takes_nesting)


def _line_batches(path: Path, first_number: int, lines: list[bytes], reject: Reject) -> Iterable[Batch]:
    numbers = np.arange(len(lines)) + first_number
    try:
        rows = list(map(msgspec.json.Decoder(dict).decode, lines))
    except (msgspec.DecodeError, UnicodeError, RecursionError):  # Line by line, for Python's NaN and for the faults.
        return row_batches(str(path), "line", _json_lines(filled_lines(first_number, lines), path, reject), reject)
    return [_batch_of(str(path), "line", numbers, rows)]


def _arrow_columns(lines: list[bytes], takes_nesting: bool) -> dict[str, pa.Array] | None:
    """Read rows with Arrow, which is faster. None unless all have the fields and types of a few sampled ones.

    Without `takes_nesting`, those must be text and whole numbers: paths are often uneven, and a try costs time.
    """
    row_type = dict if takes_nesting else dict[str, str | int]
    try:
        sample = [msgspec.json.decode(line, type=row_type) for line in lines[:: len(lines) // _SAMPLED_LINES + 1]]
        schema = pa.schema(pa.array(sample).type)
        if not 0 < len(schema) <= MAX_FIELDS or str(schema.types).count("<") > MAX_NESTING:
            return None
        data = b"\n".join(lines)
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (msgspec.DecodeError, RecursionError, *NO_ARROW_TYPE):
        return None
    # Arrow passes over blank lines, and takes the line `null` for a row.
    is_whole = len(table) == len(lines) and any(not column.null_count for column in table.columns)
    return {name: table[name].combine_chunks() for name in schema.names} if is_whole else None


def _is_one_document(path: Path) -> bool:
    with unpacked(path) as stream:
        if _OPENS_A_DOCUMENT.match(head := stream.read(2**16)):
            return True
        head += stream.readline(MAX_LINE_BYTES + 1) + stream.read(2**16)
    head = head.lstrip(b"\xef\xbb\xbf \t\r\n")
    first, _, rest = head.partition(b"\n")
    if re.search(r"\.(jsonl|ndjson)(\.gz)?$", path.name, re.IGNORECASE):
        return not rest.strip() and len(head) < MAX_LINE_BYTES and not _is_a_row(first)
    return not rest.lstrip().startswith(b"{") or not first.rstrip().endswith(b"}")


def _is_a_row(line: bytes) -> bool:
    """Whether a JSON line is one row. A broken line counts as one, so that its fault gets a line's number."""
    try:
        value = decode(line)
    except BadValueError:
        return True
    return not isinstance(value, dict) or not all(isinstance(item, list | dict) for item in value.values())


def _json_lines(lines: Iterable[tuple[int, bytes]], path: Path, reject: Reject) -> Iterator[tuple[int, Any]]:
    for number, line in lines:
        try:
            yield number, decode(line)
        except BadValueError as error:
            reject(InputError(path, str(error), number))


def row_batches(origin: str, unit: str, rows: Iterator[tuple[int, Any]], reject: Reject) -> Iterator[Batch]:
    while taken := list(islice(rows, ROWS_PER_BATCH)):
        objects = {number: row for number, row in taken if isinstance(row, dict)}
        for number, row in taken:
            if number not in objects:
                reject(error_at(origin, unit, number, f"expected an object with fields, got {type(row).__name__}"))
        yield _batch_of(origin, unit, np.array(list(objects), dtype=np.int64), objects.values())


def _batch_of(origin: str, unit: str, numbers: Array, rows: Collection[dict[str, Any]]) -> Batch:
    names = islice(dict.fromkeys(chain.from_iterable(rows)), MAX_FIELDS + 1)  # One over is enough to be refused.
    return Batch(origin, unit, numbers, {name: [row.get(name) for row in rows] for name in names})


def document_batches(origin: str, document: Any, fields: Fields, reject: Reject) -> Iterator[Batch]:
    if not isinstance(document, list | dict):
        raise BadValueError(f"expected rows, or an object keyed by scene id, got {type(document).__name__}")
    if isinstance(document, list):
        return row_batches(origin, "row", enumerate(document, start=1), reject)
    if (rows := _rows_of_object(document, fields)) is not None:
        beside = _parts_beside(document, rows)
        return (replace(batch, parts_beside=beside) for batch in document_batches(origin, rows, fields, reject))
    entries = chain.from_iterable(_entries(key, value, fields) for key, value in document.items())
    batches = row_batches(origin, "entry", enumerate(entries, start=1), reject)
    is_by_agent = any(map(_is_by_agent, document.values()))
    return (replace(batch, is_nested_by_agent=is_by_agent) for batch in batches)


def _parts_beside(document: dict[str, Any], rows: Any) -> tuple[str, ...]:
    """If the rows are one part of an object: the names of its other parts that have an entry for each row."""
    if not any(part is rows for part in document.values()):
        return ()
    alike = (name for name, part in document.items() if type(part) is type(rows) and len(part) == len(rows))
    return tuple(name for name in alike if document[name] is not rows)


def _rows_of_object(document: dict[str, Any], fields: Fields) -> Any:
    """The rows that a JSON object holds; None if it is keyed by scene id."""
    names, values = set(map(folded, document)), list(document.values())
    if {"columns", "data"} <= names <= {"columns", "index", "data"} and _all(list, [*values, *document["data"]]):
        return [dict(zip(map(str, document["columns"]), row, strict=False)) for row in document["data"]]
    if not fields.among(document, *fields.names):
        wrapped = [value for name, value in document.items() if name in _WRAPPERS and isinstance(value, list | dict)]
        if len(wrapped) == 1:
            return wrapped[0]
        has_number = any(isinstance(value, int | float) and value == value for value in values)
        return [document] if has_number or _has_unlike_parts(document) else None
    if _is_reached_into(document, fields):
        return [document]
    if _all(dict, values) and not any(names & {"x", "y"} for names in map(dict.keys, values)):  # pandas' default.
        index = dict.fromkeys(chain.from_iterable(document[name] for name in fields.among(document, *fields.names)))
        columns = {name: part for name, part in document.items() if not index.keys().isdisjoint(part)}
        rows = {key: {name: column.get(key) for name, column in columns.items()} for key in index}
        return list(rows.values()) if fields.key_among(document) else rows
    ids = document.get(fields.key_among(document) or "")
    if isinstance(ids, list) and len(ids) > 1:
        return [
            dict(zip(document, row, strict=True)) for row in zip(*as_columns(document, fields).values(), strict=True)
        ]
    return [document]


def _has_unlike_parts(document: dict[str, Any]) -> bool:
    """Whether an object holds objects beside lists of objects, all of different fields, as no scenes' answers do."""
    parts = [value[0] if isinstance(value, list) and value else value for value in document.values()]
    is_mixed = set(map(type, document.values())) == {list, dict} and _all(dict, parts)
    return is_mixed and len(set(map(frozenset, parts))) == len(parts)


def _is_reached_into(document: dict[str, Any], fields: Fields) -> bool:
    """Whether --map names a key within one of the object's own fields, so that the object is one row."""
    starts = [steps[:2] for steps in map(steps_of, fields.renames.values()) if len(steps) > 1]
    return any(isinstance(inner := document.get(str(first)), dict) and key in inner for first, key in starts)


def as_columns(arrays: Mapping[str, Any], fields: Fields) -> dict[str, Any]:
    """One list or array per field, of one length. Times, and a lone value, may be given once for all rows."""
    key = fields.key_among(arrays) or ""
    rows, columns = len(arrays[key]), {}
    for name, value in arrays.items():
        has_rows = is_sequence(value)
        are_times = fields.among([name], "t", "past_t") and has_rows and len(value) and not is_sequence(value[0])
        if are_times and _holds_paths(arrays, fields):
            value = np.broadcast_to(value, (rows, len(value))) if isinstance(value, np.ndarray) else [value] * rows
        elif not has_rows:
            value = np.broadcast_to(value, rows) if isinstance(value, np.ndarray) else [value] * rows
        elif len(value) != rows:
            if fields.among([name], *fields.names):
                raise BadValueError(f"field {name}: {len(value):,} rows, where {key} has {rows:,}")
            value = [[]] * rows
        columns[name] = value
    return columns


def is_sequence(value: Any) -> bool:
    return isinstance(value, list) or np.ndim(value) > 0


def _holds_paths(arrays: Mapping[str, Any], fields: Fields) -> bool:
    """Whether each row is a whole path, as against one point."""
    has_lists = any(_starts_with_list(arrays[name]) for name in fields.among(arrays, "x"))
    return has_lists or (fields.main != "x" and bool(fields.among(arrays, fields.main)))


def _starts_with_list(value: Any) -> bool:
    return isinstance(value, list | np.ndarray) and len(value) > 0 and isinstance(value[0], list | np.ndarray)


def _all(kind: type, values: Iterable[Any]) -> bool:
    return all(isinstance(value, kind) for value in values)


def _is_by_frame(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and all(map(str.isdecimal, value))


def _is_by_agent(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and any(value.values())
        and all(frames == {} or (_is_by_frame(frames) and _all(dict, frames.values())) for frames in value.values())
    )


def _entries(scene_id: str, value: Any, fields: Fields) -> Iterator[dict[str, Any]]:
    """The rows under one key of an object that is keyed by scene id."""

    def row(given: Any, **key: str) -> dict[str, Any]:
        stated = given if isinstance(given, dict) else {fields.renames.get(fields.main, fields.main): given}
        unstated = {name: value for name, value in key.items() if not fields.among(stated, name)}
        return {fields.renames.get(name) or name: value for name, value in unstated.items()} | stated

    if _is_by_agent(value):
        for agent, frames in value.items():
            yield from (row(item, scene_id=scene_id, agent=agent, frame=frame) for frame, item in frames.items())
    elif _is_by_frame(value):
        yield from (row(item, scene_id=scene_id, frame=frame) for frame, item in value.items())
    elif isinstance(value, list) and value and _all(dict, value) and fields.among(value[0], "frame", fields.main):
        yield from (row(item, scene_id=scene_id) for item in value)
    elif value != {}:
        yield row(value, scene_id=scene_id)
