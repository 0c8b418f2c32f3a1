"""Tells the type of a user's own field from all of its values, held as text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.ingest.parsing.batch import Batch, Column
from drivehouse.ingest.parsing.columns import floats, is_number, texts
from drivehouse.ingest.parsing.spreadsheets import SheetBatch

_INTEGER = r"-?(0|[1-9]\d*)"  # With leading zeros, it is an id.
_NUMBER = rf"{_INTEGER}(\.\d+)?([eE][-+]?\d{{1,3}})?|-?(Infinity|inf)"


def is_typed(batch: Batch, column: Column, values: pa.Array) -> bool:
    """Whether it holds a number or a flag as such, or comes from a spreadsheet, whose cells have no type."""
    kinds = set(map(type, column)) if isinstance(column, list) else set()
    is_plain = is_number(values.type) or values.type == pa.bool_() or kinds & {int, float, bool}
    return isinstance(batch, SheetBatch) or bool(is_plain)


def _all_match(text: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, f"^({pattern})$")).as_py())


def typed_text(text: pa.Array, was_typed: bool) -> tuple[type, pa.Array]:
    """Text stands for numbers only where that changes none of it, so "1.1" and "1.10" never become one."""
    distinct = text.unique().drop_null()
    if was_typed and _all_match(distinct, "(?i)true|false"):
        return bool, pc.ascii_lower(text)
    if _all_match(distinct, _INTEGER):
        try:
            return int, text.cast(pa.int64()).cast(pa.string())
        except pa.ArrowInvalid:
            pass  # More digits than a BIGINT has: an id.
    elif _all_match(distinct, _NUMBER):
        numbers = floats(distinct)
        as_written = pc.replace_substring_regex(distinct, r"\.0$", "")
        apart = numbers[numbers != np.floor(numbers)] if was_typed else numbers
        if len(np.unique(apart)) == len(apart) and (was_typed or as_written.equals(texts(pa.array(numbers)))):
            return float, text
    return str, text
