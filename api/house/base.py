"""What every group of methods starts from."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.store.folder import Store

if TYPE_CHECKING:
    pass

PathLike = str | os.PathLike[str]
Progress = Callable[[str, int, int], None]


def listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) else list(value)


class Base:
    def __init__(self, folder: PathLike | None = None, *, quiet: bool = False) -> None:
        self.store = Store.at(folder)
        self.notify: Callable[[str], None] = lambda note: None if quiet else print(note, file=sys.stderr)

    def __repr__(self) -> str:
        return f"Warehouse({str(self.store.root)!r})"

    def session(self) -> Session:
        return Session(self.store)
