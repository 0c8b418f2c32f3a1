"""JSON into typed records. Every text input passes through here, so each accepts the same forms."""

import json
import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import msgspec

from drivehouse.ingest.parsing.errors import BadValueError, located
from drivehouse.ingest.parsing.files import CUT_SHORT, read_lines, read_whole
from drivehouse.ingest.parsing.limits import MAX_JSON_FILE_BYTES, MAX_NESTING
from drivehouse.queries.errors import InputError

Int64 = Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)]
# The bounds also turn away NaN and infinity.
Finite = Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)]
Name = Annotated[str, msgspec.Meta(min_length=1)]

_TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
_PART_OF_A_VALUE = re.compile(r"[-+.eE]*|tr?u?|fa?l?s?|nu?l?")


@cache
def _decoder(record_type: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(record_type, strict=False)


def decode(data: bytes, record_type: Any = Any) -> Any:
    """Parse one JSON document. Numbers may be written as strings, and floats as integers."""
    try:
        text = data.decode("utf-8-sig")
        try:
            return _decoder(record_type).decode(text)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Python writes NaN and Infinity, which only its own parser reads. It also places faults better.
            return convert(_parse_python_json(text), record_type)
    except UnicodeError:
        raise BadValueError("the text is not valid UTF-8; save the file as UTF-8") from None
    except msgspec.ValidationError as error:
        raise _field_error(error) from None
    except RecursionError:
        raise BadValueError(_TOO_DEEP) from None


def _parse_python_json(text: str) -> Any:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        multiline = "\n" in text.strip()
        place = f"line {error.lineno}, column {error.colno}" if multiline else f"column {error.pos + 1}"
        rest = text[error.pos :].strip("\0\r\n\t ")
        stops_early = error.msg.startswith("Unterminated") or bool(_PART_OF_A_VALUE.fullmatch(rest))
        cause = f"the JSON stops early: {CUT_SHORT}" if stops_early else f"not valid JSON ({error.msg})"
        raise BadValueError(f"{cause} (at {place})") from None
    except ValueError as error:
        raise BadValueError(f"not valid JSON ({error})") from None
    if "\\ud" in text.lower():  # A model cut off within an emoji leaves half a surrogate pair, which becomes ?.
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def convert(value: Any, record_type: Any) -> Any:
    """Check parsed data against a type, as leniently as `decode`."""
    try:
        return msgspec.convert(value, record_type, strict=False)
    except msgspec.ValidationError as error:
        raise _field_error(error) from None


def _field_error(error: msgspec.ValidationError) -> BadValueError:
    cause, _, field = str(error).replace("`", "").partition(" - at $")
    cause = re.sub(r"Expected float [<>]= .*", "expected a finite number", cause)
    cause = cause.replace("Object missing required field", "missing field").replace("Expected", "expected")
    return BadValueError(f"field {field.lstrip('.')}: {cause}" if field else cause)


def read_json(path: Path, record_type: Any) -> Any:
    with located(path):
        return decode(read_whole(path, MAX_JSON_FILE_BYTES), record_type)


def first_json_lines(file: Path) -> list[dict[str, Any]]:
    """The JSON objects among the first lines, to tell formats apart. Without any, the reader says what is wrong."""
    objects = []
    with suppress(InputError):
        for _, line in islice(read_lines(file), 25):
            with suppress(BadValueError):
                objects.append(decode(line, dict[str, Any]))
    return objects


def extra_json(fields: Mapping[str, Any], known: Collection[str] = ()) -> str | None:
    """The fields that have no column, as JSON with sorted keys; None if there are none."""
    extra = {name: value for name, value in fields.items() if name not in known}
    if not extra:
        return None
    level = [value for value in extra.values() if isinstance(value, dict | list)]
    for _ in range(MAX_NESTING):
        if not level:
            return msgspec.json.encode(extra, order="sorted", enc_hook=str).decode()
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        level = [child for child in children if isinstance(child, dict | list)]
    raise BadValueError(_TOO_DEEP)


def _folded(label: str) -> str:
    return re.sub(r"[\s_-]", "", label).casefold()


@cache
def _labels_by_folded(labels: tuple[str, ...]) -> dict[str, str]:
    return {_folded(label): label for label in labels}


def match_label(text: str, labels: tuple[str, ...]) -> str | None:
    """The label that `text` spells, whatever its letter case and spacing."""
    return text if text in labels else _labels_by_folded(labels).get(_folded(text))


def require_label(text: str, labels: tuple[str, ...], field: str) -> str:
    if label := match_label(text, labels):
        return label
    raise BadValueError(f"field {field}: {text[:80]!r} is not one of {', '.join(labels)}")


def whole_number(value: Any, field: str, expected: str = "a whole number") -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*\d{1,18}\s*", value):
        return int(value)  # With leading zeros too, as in file names.
    try:
        return int(convert(value, Int64))
    except BadValueError:
        raise BadValueError(f"field {field}: expected {expected}, got {value!r:.80}") from None


def number_or_none(value: Any) -> float | None:
    """A finite number, also from text; None for anything else."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None
