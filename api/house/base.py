"""What every group of methods starts from."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.store.folder import Store

PathLike = str | os.PathLike[str]
Progress = Callable[[str, int, int], None]


def plain(value: Any) -> Any:
    """The Python values of an array or a scalar from NumPy, pandas or Polars."""
    convert = getattr(value, "tolist", None) or getattr(value, "to_list", None)
    return convert() if convert else value


def listed(value: Any) -> list[Any]:
    """An argument that takes none, one or several values, in any collection."""
    value = plain(value)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | os.PathLike | Mapping):
        return list(value)
    return [] if value is None else [value]


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise DrivehouseError(f"{name} must be text, not {type(value).__name__}.")
    try:
        value.encode()
    except UnicodeError:
        raise DrivehouseError(f"{name} is not valid UTF-8.") from None
    return value


def texts(name: str, value: object) -> tuple[str, ...]:
    """The distinct values of an argument that takes several. Empty text says nothing."""
    return tuple(dict.fromkeys(filter(None, (text(name, each) for each in listed(value)))))


def numbers(name: str, value: object) -> tuple[float, ...]:
    try:
        return tuple(dict.fromkeys(float(each) for each in listed(value)))
    except (TypeError, ValueError, OverflowError):
        raise DrivehouseError(f"{name} takes numbers, not {value!r}.") from None


class Base:
    def __init__(self, folder: PathLike | None = None, *, quiet: bool = False) -> None:
        if not isinstance(folder, str | os.PathLike | None):
            raise DrivehouseError(f"A warehouse is named by its folder's path, not by {type(folder).__name__}.")
        self.store = Store.at(folder)
        self.notify: Callable[[str], None] = lambda note: None if quiet else print(note, file=sys.stderr)

    def __repr__(self) -> str:
        return f"Warehouse({str(self.store.root)!r})"

    def session(self) -> Session:
        return Session(self.store)
