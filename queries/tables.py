"""A table that is ready to be typeset, and values as the text of its cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

_MAX_NESTED_CHARACTERS = 60


@dataclass(frozen=True)
class Cell:
    text: str  # Plain, whatever it holds. Empty for NULL.
    is_number: bool = False
    deviation: str = ""
    is_bold: bool = False
    mark: str = ""


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    blocks: Sequence[Sequence[Sequence[Cell]]]  # Runs of rows that belong together.
    spans: Sequence[tuple[str, int]] = field(default_factory=list)  # Titles above the headers, and their widths.
    caption: str = ""

    @property
    def rows(self) -> list[Sequence[Cell]]:
        return [row for block in self.blocks for row in block]

    @property
    def are_numbers(self) -> list[bool]:
        rows = self.rows
        return [any(row[column].is_number for row in rows) for column in range(len(self.headers))]


def text_of(value: Any, digits: int = 6) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}" if abs(value) < 10 ** (digits - 1) else f"{value:.{2 * digits}g}"
    if isinstance(value, list | tuple | dict):
        parts = (f"{k}: {text_of(v)}" for k, v in value.items()) if isinstance(value, dict) else map(text_of, value)
        text = ("{{{}}}" if isinstance(value, dict) else "[{}]").format(", ".join(parts))
        return text if len(text) <= _MAX_NESTED_CHARACTERS else text[: _MAX_NESTED_CHARACTERS - 3] + "..."
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "true", False: "false"}[value]
    return str(value)


def plain_cell(value: Any, digits: int = 6) -> Cell:
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    return Cell("" if value is None else text_of(value, digits), is_number)


def plain_table(names: Sequence[str], rows: Iterable[Sequence[Any]], digits: int = 6) -> Table:
    return Table(names, [[[plain_cell(value, digits) for value in row] for row in rows]])
