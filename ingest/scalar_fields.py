"""The scalar fields of a user's rows, which stay available for slicing, and their SQL types."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.records import is_null
from drivehouse.warehouse.engine.field_columns import common_type
from drivehouse.warehouse.schema import BIGINT, BOOLEAN, DOUBLE, TEXT

# With leading zeros, or more digits than a BIGINT has, it is an id.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?([eE][-+]?\d{1,2})?|-?Infinity", re.ASCII)


class ScalarFields:
    def __init__(self) -> None:
        self.left_out: set[str] = set()
        self._types: dict[str, set[str]] = {}

    @property
    def types(self) -> dict[str, str]:
        return {name: common_type(types) for name, types in sorted(self._types.items())}

    def keep(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """One row's scalars, ready for JSON. SQL ignores letter case, so their names are lower-cased."""
        kept: dict[str, Any] = {}
        for name, value in fields.items():
            if isinstance(value, list | dict | bytes):
                self.left_out.add(name)
            elif not is_null(value) and value != "":
                stored, sql_type = _typed(value)
                if kept.setdefault(name.lower(), stored) != stored:
                    raise BadValueError(f"field {name}: another field differs from it only in letter case")
                self._types.setdefault(name.lower(), set()).add(sql_type)
        return kept


def _typed(value: Any) -> tuple[Any, str]:
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        number = json.loads(value)
        # Text such as 1.10 is kept as written, in case its column turns out to be text.
        return _typed(number) if json.dumps(number) == value else (value, DOUBLE)
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 2**53:
            return int(value), BIGINT
        return (value if math.isfinite(value) else json.dumps(value)), DOUBLE
    if isinstance(value, bool):
        return value, BOOLEAN
    return value, BIGINT if isinstance(value, int) and abs(value) < 2**63 else TEXT
