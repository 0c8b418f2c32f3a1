"""CSV, as programs and spreadsheets save it. Every cell is read as text."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.ingest.parsing.batch import Batch, Fields, folded
from drivehouse.ingest.parsing.columns import mask, texts
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.files import read_limited, unpacked
from drivehouse.ingest.parsing.limits import MAX_FIELDS

_DELIMITERS = ",;\t|"
_HEADER_LINES = 25
_BATCH_ROWS = 65_536


class SheetBatch(Batch):
    """Its text may stand for numbers, since a cell has no type."""


def csv_batches(path: Path, fields: Fields) -> Iterator[Batch]:
    import polars as pl  # Unlike Arrow's reader, it takes rows that lack their last, empty cells.

    with unpacked(path) as stream:
        data = read_limited(stream, path)
    try:
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeError:
        raise BadValueError("the text is not valid UTF-8; save the file as UTF-8") from None
    lines = text.split("\n", _HEADER_LINES)
    header_line, delimiter = _header(lines[:_HEADER_LINES], fields)
    if lines[header_line].count(delimiter) >= MAX_FIELDS:
        raise BadValueError(f"over the limit of {MAX_FIELDS:,} different fields")
    try:
        table = pl.read_csv(
            "\n".join(lines[header_line:]).encode(), has_header=False, infer_schema=False, separator=delimiter
        ).to_arrow()
    except pl.exceptions.PolarsError as error:
        cause = "a row has more cells than the header" if "more fields" in str(error) else str(error).partition("\n")[0]
        raise BadValueError(
            f"not readable as CSV: {cause[:200]}. Put a cell that holds '{delimiter}' in quotes"
        ) from None
    names = [column[0].as_py() or "" for column in table.columns]
    if repeated := [name for position, name in enumerate(names) if name.strip() and name in names[:position]]:
        raise BadValueError(f"two fields are named {repeated[0]}")
    next_line = header_line + 2
    for start in range(1, len(table), _BATCH_ROWS):
        raw = [column.combine_chunks().cast(pa.string()) for column in table.slice(start, _BATCH_ROWS).columns]
        spans = 1 + sum(np.asarray(pc.count_substring(column, "\n").fill_null(0)) for column in raw)
        numbers = next_line + np.cumsum(spans) - spans
        next_line += int(np.sum(spans))
        cells = [_cells(column, delimiter) for column in raw]
        is_filled = np.any([mask(column.is_valid()) for column in cells], axis=0)
        columns = {name: column.filter(is_filled) for name, column in zip(names, cells, strict=True)}
        yield SheetBatch(str(path), "line", numbers[is_filled], columns)


def _header(lines: list[str], fields: Fields) -> tuple[int, str]:
    """The line and the delimiter that give most of the fields looked for. A title may stand above it."""
    wanted = fields.theirs(*fields.names)

    def fit(line: int, delimiter: str) -> tuple[int, bool, int, int]:
        cells = [folded(cell.strip('" ')) for cell in lines[line].split(delimiter, MAX_FIELDS)]
        return len(wanted.intersection(cells)), any(cells), -line, len(cells)

    return max(((line, each) for line in range(len(lines)) for each in _DELIMITERS), key=lambda pair: fit(*pair))


def _cells(column: pa.Array, delimiter: str) -> pa.Array:
    column = texts(pc.utf8_trim_whitespace(column))
    if pc.any(pc.starts_with(column, "'")).as_py():  # What keeps a spreadsheet from running text as a formula.
        column = pc.replace_substring_regex(column, r"^'([-+=@])", r"\1")
    # Where commas do not part cells, a spreadsheet may write them for decimal points.
    if delimiter != "," and pc.all(pc.match_substring_regex(column, r"(?i)^[-+]?\d+(,\d+)?(e[-+]?\d+)?$")).as_py():
        return pc.replace_substring(column, ",", ".")
    return column
