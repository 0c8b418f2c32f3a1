"""Bounds DuckDB's memory for work whose size follows the data. By itself it would take most of the machine's."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import duckdb

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import fetch_value, literal
from drivehouse.warehouse.engine.session import Session

Result = TypeVar("Result")

KEY_CHECK_LIMITS_MB = (256, 2000)
EXPORT_LIMITS_MB = (512, 2000)
SCORING_LIMITS_MB = (2500,)
_MB_PER_THREAD = 256  # Each needs buffers of its own within the limit.


def with_bounded_memory(session: Session, limits_mb: Sequence[int], work: Callable[[], Result]) -> Result:
    """Do `work` under the lowest limit that suffices, or else under none. It must be safe to repeat.

    Joins and sorts spill to disk. Some aggregates, such as list(), cannot. A locked session keeps its own limit.
    """
    for limit_mb in () if _setting(session, "lock_configuration") else limits_mb:
        threads = min(int(_setting(session, "threads")), max(2, limit_mb // _MB_PER_THREAD))
        settings = {"memory_limit": f"{limit_mb}MB", "threads": threads, "preserve_insertion_order": False}
        try:
            with _settings(session, settings), session.explaining_errors():
                return work()
        except (DrivehouseError, OSError) as error:
            if not _is_out_of_memory(error):
                raise
    with session.explaining_errors():
        return work()


def _is_out_of_memory(error: BaseException) -> bool:
    """By its type, where it has kept one. DuckDB reports a failed commit as a TransactionException, and Arrow's C
    stream carries a query's error only as text, so in those two there is nothing but the words to go by."""
    if isinstance(error, DrivehouseError):
        return error.__context__ is not None and _is_out_of_memory(error.__context__)
    if isinstance(error, duckdb.TransactionException | OSError):
        return bool(re.search("Out of Memory|failed to (allocate|pin)", str(error)))
    return isinstance(error, duckdb.OutOfMemoryException)


def _setting(session: Session, name: str) -> str | int:
    value: str | int = fetch_value(session, "SELECT current_setting(?)", [name])
    return value


@contextmanager
def _settings(session: Session, settings: dict[str, object]) -> Iterator[None]:
    before = {name: _setting(session, name) for name in settings}
    try:
        for name, value in settings.items():
            session.execute(f"SET {name} = {literal(value)}")
        yield
    finally:
        for name, value in before.items():
            session.execute(f"SET {name} = {literal(value)}")
