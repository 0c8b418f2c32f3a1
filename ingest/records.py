"""Rows that users bring (predictions, answers, their own trajectories) as batches of columns.

They come as JSONL, a JSON array, PSI's official result JSON, Parquet, a data frame or a list of dicts.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from drivehouse.ingest.parsing.decoding import decode, read_json, whole_number
from drivehouse.ingest.parsing.errors import BadValueError, located
from drivehouse.ingest.parsing.files import CUT_SHORT, open_input, read_lines
from drivehouse.queries.errors import DrivehouseError, InputError, unknown_name

OFFICIAL_TRACK = "official_track"
_BATCH_ROWS = 8192
_MAX_BATCH_VALUES = 2_000_000
_PYTHON_BATCH_ROWS = 1024  # A row of six 64-point modes is 70 KB of Python objects.
ALIASES = {"scene_id": ("clip_id",), "frame": ("timestamp_us",)}

Reject = Callable[[InputError], None]


def stop(error: InputError) -> None:
    raise error


@dataclass(frozen=True)
class Batch:
    origin: str
    unit: str  # What `numbers` count, from 1: "line" or "row".
    numbers: Sequence[int]
    columns: dict[str, Any]  # Lists, or Arrow arrays.

    def __len__(self) -> int:
        return len(self.numbers)

    def values(self, *names: str) -> list[Any]:
        """Each row's value under the first of these names, or their aliases, that it has; else None."""
        merged = [None] * len(self)
        for name in [alias for own in names for alias in (own, *ALIASES.get(own, ()))]:
            if name in self.columns:
                column = self.columns[name]
                given = column if isinstance(column, list) else column.to_pylist()
                merged = [value if first is None else first for first, value in zip(merged, given, strict=True)]
        return merged

    def error(self, row: int, reason: str) -> InputError:
        return error_at(self.origin, self.unit, self.numbers[row], reason)

    def missing(self, field: str) -> BadValueError:
        names = ", ".join(islice(self.columns, 30))
        return BadValueError(f"missing field {field} (the fields are {names}; --map {field}=THEIRS names another)")

    def scene_id(self, value: Any) -> str:
        if isinstance(value, str) and value:
            return value
        if is_null(value) or value == "":
            raise self.missing("scene_id")
        return str(whole_number(value, "scene_id", "text or a whole number"))


def error_at(origin: str, unit: str, number: int, reason: str) -> InputError:
    return InputError(origin, reason, number) if unit == "line" else InputError(origin, f"row {number}: {reason}")


def is_null(value: Any) -> bool:
    """Data frames write a missing value as NaN."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def frame_number(value: Any) -> int | None:
    return None if is_null(value) else whole_number(value, "frame")


def read_batches(
    data: Any, renames: Mapping[str, str], fields: Sequence[str], reject: Reject = stop
) -> Iterator[Batch]:
    """`renames` maps one of our `fields` to the name that the data has for it."""
    for ours in renames:
        if ours not in fields:
            raise unknown_name("field (the left side of --map FIELD=THEIRS)", ours, fields)
    seen: dict[str, None] = {}
    for batch in _batches(data, reject):
        seen |= dict.fromkeys(batch.columns)
        columns = {name: v for name, v in batch.columns.items() if name not in (*renames, *renames.values())}
        columns |= {ours: batch.columns[theirs] for ours, theirs in renames.items() if theirs in batch.columns}
        yield Batch(batch.origin, batch.unit, batch.numbers, columns)
    for theirs in renames.values():
        if seen and theirs not in seen:
            raise unknown_name("field in the data (the right side of --map FIELD=THEIRS)", theirs, seen)


def _batches(data: Any, reject: Reject) -> Iterator[Batch]:
    if isinstance(data, str | os.PathLike):
        return _file_batches(Path(data), reject)
    if hasattr(data, "collect"):
        data = data.collect()
    if hasattr(data, "iloc"):  # pandas: its cells may be NumPy matrices, which Arrow does not take.
        named = data.reset_index(drop=not any(data.index.names))
        data = named.astype(object).where(named.notna(), None).to_dict("records")
    if hasattr(data, "__arrow_c_stream__"):
        return _arrow_batches("the data frame", pa.table(data).to_batches(_BATCH_ROWS))
    if not isinstance(data, Iterable) or isinstance(data, Mapping | bytes):
        raise DrivehouseError(f"Expected a path, a data frame or a list of dicts, not a {type(data).__name__}.")
    return _row_batches("the data", "row", enumerate(map(_plain, data), start=1), reject)


def _plain(value: Any) -> Any:
    """NumPy's arrays and scalars, and tensors, as Python's."""
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if hasattr(value, "tolist"):
        if getattr(value, "dtype", None) != "object":
            return value.tolist()
        value = value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _file_batches(path: Path, reject: Reject) -> Iterator[Batch]:
    with open_input(path) as stream:
        head = stream.read(4096)
    start = head.lstrip(b"\xef\xbb\xbf \t\r\n")
    if head.startswith(b"PAR1"):
        yield from _parquet_batches(path)
    elif start.startswith(b"["):
        rows: list[Any] = read_json(path, list[Any])
        yield from _row_batches(str(path), "row", enumerate(rows, start=1), reject)
    elif re.match(rb'\{\s*"[^"]*video[^"]*\d"\s*:\s*\{', start):
        yield from _row_batches(str(path), "row", enumerate(_official_rows(path), start=1), reject)
    elif re.match(rb"\{[ \t]*\r?\n", start):
        raise InputError(path, "this is one indented JSON object; expected an array of rows, or one row per line")
    elif start.startswith(b"{") or path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        yield from _row_batches(str(path), "line", _json_lines(path, reject), reject)
    else:
        raise InputError(path, "expected JSONL, a JSON array or Parquet; unpack or convert it first")


def _json_lines(path: Path, reject: Reject) -> Iterator[tuple[int, Any]]:
    for number, line in read_lines(path):
        try:
            yield number, decode(line)
        except BadValueError as error:
            reject(InputError(path, str(error), number))


def _official_rows(path: Path) -> Iterator[dict[str, Any]]:
    """PSI's {video: {track: {frame: {intent, intent_prob}}}}."""
    with located(path):
        videos: dict[str, Any] = read_json(path, dict[str, dict[str, dict[str, dict[str, Any]]]])
    for video, tracks in videos.items():
        for track, frames in tracks.items():
            key = {"scene_id": video, "task": "crossing", "agent": re.sub(r"-\d+$", "", track)}
            for frame, answer in frames.items():
                said = {"label": answer.get("intent"), "probability": answer.get("intent_prob")}
                yield key | said | {"frame": frame, OFFICIAL_TRACK: track}


def _row_batches(origin: str, unit: str, rows: Iterator[tuple[int, Any]], reject: Reject) -> Iterator[Batch]:
    while taken := list(islice(rows, _PYTHON_BATCH_ROWS)):
        objects = {number: row for number, row in taken if isinstance(row, dict)}
        for number, row in taken:
            if number not in objects:
                reject(error_at(origin, unit, number, f"expected an object with fields, got {type(row).__name__}"))
        names = dict.fromkeys(name for row in objects.values() for name in row)
        if len(names) > 1000:
            raise InputError(origin, "over the limit of 1,000 different fields")
        yield Batch(origin, unit, list(objects), {n: [row.get(n) for row in objects.values()] for n in names})


def _parquet_batches(path: Path) -> Iterator[Batch]:
    try:
        with open_input(path) as stream:
            file = pq.ParquetFile(stream, pre_buffer=False)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            values = max((_values_per_row(group) for group in groups), default=0)
            if values > _MAX_BATCH_VALUES:
                raise InputError(path, f"its rows are over the limit of {_MAX_BATCH_VALUES:,} values each")
            batches = file.iter_batches(min(_BATCH_ROWS, _MAX_BATCH_VALUES // max(values, 1)))
            yield from _arrow_batches(str(path), batches)
    except (pa.ArrowException, OSError) as error:
        raise InputError(path, f"not a readable Parquet file ({error}): {CUT_SHORT}") from None


def _values_per_row(group: pq.RowGroupMetaData) -> int:
    """A few kilobytes of Parquet can unpack to gigabytes, and the footer tells beforehand."""
    values = sum(group.column(column).num_values for column in range(group.num_columns))
    return math.ceil(values / max(group.num_rows, 1))


def _arrow_batches(origin: str, batches: Iterable[pa.RecordBatch]) -> Iterator[Batch]:
    first = 1
    for batch in batches:
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        yield Batch(origin, "row", range(first, first + len(batch)), columns)
        first += len(batch)
