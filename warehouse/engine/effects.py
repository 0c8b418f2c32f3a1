"""What a user's own SQL leaves behind: nothing inside a warehouse, and no false hope that a table is kept."""

import re

from duckdb import StatementType

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import fetch_value
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.store.folder import require_outside_warehouses

_CHANGES = {getattr(StatementType, name) for name in ("CREATE", "ALTER", "DROP", "INSERT", "UPDATE", "DELETE")}
# DuckDB's client gives no parse tree of these statements.
_TARGET = re.compile(r"""\b(?:TO|DATABASE)\s*(['"])((?:(?!\1).|\1\1)+)\1""", re.IGNORECASE)


def refuse_writes_into_warehouses(session: Session, sql: str) -> None:
    """Covers the quoted target of COPY and EXPORT DATABASE. A URL there is DuckDB's to write."""
    for statement in session.connection.extract_statements(sql):
        if statement.type in (StatementType.COPY, StatementType.EXPORT):
            for quote, target in _TARGET.findall(statement.query):
                if "://" not in target:
                    require_outside_warehouses(target.replace(quote * 2, quote), target, session.store)


def require_lasting_effect(session: Session, sql: str) -> None:
    """Call it once `sql` has run: a change lasts only in a database file that it attached."""
    last = session.connection.extract_statements(sql)[-1]
    if last.type not in _CHANGES or re.search(r"\b(RETURNING|PERSISTENT SECRET)\b", last.query, re.IGNORECASE):
        return
    if not fetch_value(session.connection, "SELECT count(path) FROM duckdb_databases() WHERE NOT readonly"):
        raise DrivehouseError(
            "Nothing was kept: tables, views and macros last for one `sql` command, which never changes the "
            "warehouse. End the same command with a SELECT that uses them; -o FILE saves its rows."
        )
