"""How an export uses DuckDB: its .sql files, and a bound on memory."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import fetch_value, literal
from drivehouse.warehouse.session import Session

T = TypeVar("T")

# Joins and sorts spill to disk under the first limit. Some aggregates, such as list(), cannot, and get the next.
_MEMORY_LIMITS = ("256MB", "1GB")
_MAX_THREADS = 2  # Each needs buffers of its own within the limit.


def statement(name: str) -> str:
    return (Path(__file__).parent / "sql" / f"{name}.sql").read_text(encoding="utf-8")


def with_bounded_memory(session: Session, work: Callable[[], T]) -> T:
    """Do `work` under the lowest memory limit that suffices. A locked-down session keeps its own limits."""
    if not _setting(session, "lock_configuration"):
        threads = min(int(_setting(session, "threads")), _MAX_THREADS)
        for limit in _MEMORY_LIMITS:
            try:
                with _settings(session, memory_limit=limit, threads=threads, preserve_insertion_order=False):
                    return work()
            except DrivehouseError as error:
                if not re.search("Out of Memory|failed to (allocate|pin)", str(error)):
                    raise
    return work()


def _setting(session: Session, name: str) -> str | int:
    value: str | int = fetch_value(session, "SELECT current_setting(?)", [name])
    return value


@contextmanager
def _settings(session: Session, **settings: object) -> Iterator[None]:
    before = {name: _setting(session, name) for name in settings}
    try:
        for name, value in settings.items():
            session.execute(f"SET {name} = {literal(value)}")
        yield
    finally:
        for name, value in before.items():
            session.execute(f"SET {name} = {literal(value)}")
        session.execute("DROP TABLE IF EXISTS _export_rows")
