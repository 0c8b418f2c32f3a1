"""What every group of methods starts from."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType
from typing import Any

from drivehouse.house.argument_types import checked, plain, with_checked_arguments
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.store.folder import Store

PathLike = str | os.PathLike[str]
Progress = Callable[[str, int, int], None]


def listed(value: Any) -> list[Any]:
    """An argument that takes none, one or several values, in any collection."""
    value = plain(value)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | os.PathLike | Mapping):
        return list(value)
    return [] if value is None else [value]


def text(name: str, value: object) -> str:
    return str(checked(name, value, str))


def texts(name: str, value: object) -> tuple[str, ...]:
    """The distinct values of an argument that takes several. Empty text says nothing."""
    return tuple(dict.fromkeys(filter(None, (text(name, each) for each in listed(value)))))


def numbers(name: str, value: object) -> tuple[float, ...]:
    return tuple(dict.fromkeys(float(checked(name, each, float)) for each in listed(value)))


class Base:
    def __init_subclass__(cls) -> None:
        for name, method in list(vars(cls).items()):
            if isinstance(method, FunctionType) and not name.startswith("_"):
                setattr(cls, name, with_checked_arguments(method))

    @with_checked_arguments
    def __init__(self, folder: PathLike | None = None, *, quiet: bool = False) -> None:
        self.store = Store.at(folder)
        self.notify: Callable[[str], None] = lambda note: None if quiet else print(note, file=sys.stderr)

    def __repr__(self) -> str:
        return f"Warehouse({str(self.store.root)!r})"

    def session(self) -> Session:
        return Session(self.store)
