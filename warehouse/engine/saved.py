"""Views and macros that users save. They may come from a stranger, so each is checked whenever it is defined.

A definition may read only the warehouse: it names relations by plain words, which cannot be files, and calls only
functions that are loaded already and touch nothing else.
"""

import json
import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import duckdb

from drivehouse.queries.definitions import definition_names, load_definition
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import fetch_value, quote_name
from drivehouse.warehouse.engine.table_views import VIEW_NAMES
from drivehouse.warehouse.store.snapshot import Saved

MAX_SQL_CHARACTERS = 100_000
_NAME = r"[a-z][a-z0-9_]{0,62}"
_STATEMENT = re.compile(
    r"""(?:\s|--[^\n]*\n|/\*(?:(?!\*/).)*\*/)*CREATE\s+(?P<replaces>OR\s+REPLACE\s+)?(?P<kind>VIEW|MACRO|FUNCTION)\s+"?(?P<name>[^\s("]+)"?\s*
    (?:\((?P<parameters>.*?)\)\s*)?AS\b\s*(?P<is_table>TABLE\b)?(?P<body>.*?)[\s;]*""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "repeat", "json_each", "json_tree"}
# These reach the machine, the session or the catalog, or run SQL from text.
_UNSAFE = re.compile(r"getenv|current_setting|write_log|sleep_ms|nextval|set(val|seed)|json_serialize_plan|pg_\w+")
_ONLY_READING = "A saved definition may only read the warehouse, by the plain names of its tables, views and macros."


def parsed(statement: str) -> tuple[Saved, bool]:
    """The definition in a CREATE statement, and whether that says OR REPLACE."""
    if not (parts := _STATEMENT.fullmatch(statement)):
        raise DrivehouseError(
            "--save takes CREATE [OR REPLACE] VIEW name AS ..., or CREATE [OR REPLACE] MACRO name(...) AS ..."
        )
    kind = "view" if parts["kind"].lower() == "view" else "table macro" if parts["is_table"] else "macro"
    body = (parts["is_table"] or "") * (kind == "view") + parts["body"]
    return Saved(parts["name"].lower(), kind, (parts["parameters"] or "").strip(), body.strip()), bool(
        parts["replaces"]
    )


def statement_of(saved: Saved) -> str:
    name, parameters = quote_name(saved.name), saved.parameters + "\n" * ("--" in saved.parameters)
    if saved.kind == "view":
        return f"CREATE VIEW {name}{f'({parameters})' * bool(parameters)} AS {saved.body}"
    return f"CREATE MACRO {name}({parameters}) AS {'TABLE ' * (saved.kind != 'macro')}{saved.body}"


def select_of(saved: Saved) -> str:
    return f"SELECT {saved.body}" if saved.kind == "macro" else saved.body


@cache
def _duckdb_names() -> tuple[frozenset[str], frozenset[str]]:
    """Its functions of values, and every name that it has a meaning for."""
    with duckdb.connect() as connection:
        functions = connection.execute("SELECT function_name, function_type FROM duckdb_functions()").fetchall()
        others = connection.execute(
            "SELECT view_name FROM duckdb_views() UNION SELECT keyword_name FROM duckdb_keywords() "
            "WHERE keyword_category <> 'unreserved'"
        ).fetchall()
    of_values = frozenset(
        name.lower() for name, kind in functions if kind in ("scalar", "aggregate", "macro", "window")
    )
    return of_values, frozenset(name.lower() for name, *_ in (*functions, *others))


def is_built_in(name: str) -> bool:
    return name in VIEW_NAMES or name in definition_names() or name in _duckdb_names()[1]


def checked_statement(connection: duckdb.DuckDBPyConnection, saved: Saved, others: Collection[str]) -> str:
    """Its CREATE statement, if that can do no harm. `others` are the saved names that it may use."""
    if not re.fullmatch(_NAME, saved.name):
        raise DrivehouseError(f"Name it with letters, digits and _, from a letter on; not {saved.name!r}.")
    if is_built_in(saved.name):
        raise DrivehouseError(f"{saved.name} is a built-in name. Choose another.")
    statement = statement_of(saved)
    if len(statement) > MAX_SQL_CHARACTERS:
        raise DrivehouseError(f"It is over the limit of {MAX_SQL_CHARACTERS:,} characters.")
    if len(connection.extract_statements(statement)) != 1:
        raise DrivehouseError("It must be one statement.")
    for text in (select_of(saved), f"SELECT struct_pack({saved.parameters}\n)"):
        tree = json.loads(fetch_value(connection, "SELECT json_serialize_sql(?::VARCHAR)", [text]))
        if tree["error"] or len(tree["statements"]) != 1:
            raise DrivehouseError(f"{_ONLY_READING} Write it as one SELECT or expression, with untyped parameters.")
        for node in nodes(tree):
            if culprit := _unsafe_part(node, others):
                raise DrivehouseError(f"It cannot use {culprit}. {_ONLY_READING}")
    return statement


def nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """Every object in a parsed query."""
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(child)


def _unsafe_part(node: dict[str, Any], others: Collection[str]) -> str | None:
    if node.get("type") == "TABLE_FUNCTION":
        call = node["function"]
        call["is_table_function"] = True
        return None if _is_safe_table_function(call, others) else f"the table function {call['function_name']}"
    if name := node.get("table_name"):
        path = node.get("qualified_name", {}).get("path") or [node.get("catalog_name"), node.get("schema_name"), name]
        whole = ".".join(filter(None, path))
        return None if re.fullmatch(r"\w+", whole) else f"the relation {whole}"
    if (name := node.get("function_name", "").lower()) and "is_table_function" not in node:
        is_known = name in _duckdb_names()[0] or name in (*definition_names(), *others, "unnest", "unlist")
        return None if is_known and not _UNSAFE.fullmatch(name) else f"the function {name}"
    return None


def _is_safe_table_function(call: dict[str, Any], others: Collection[str]) -> bool:
    name = call["function_name"].lower()
    if name in _TABLE_FUNCTIONS or name in others:
        return True
    if name.startswith("_") or name not in definition_names():
        return False
    if "query_table" not in load_definition(name).sql:
        return True
    # It reads the relation that its argument names, so that must be a plain word too.
    arguments = [node for node in nodes(call) if "class" in node and node is not call]
    return all(each["class"] == "CONSTANT" and re.fullmatch(r"\w+", each["literal"]["text"]) for each in arguments)


def named_in(connection: duckdb.DuckDBPyConnection, sql: str, names: Collection[str]) -> list[str]:
    """Those of `names` that `sql` reads or calls. Only a SELECT has a syntax tree; elsewhere, any mention counts."""
    if not names or not (mentioned := sorted(set(re.findall(r"\w+", sql.lower())).intersection(names))):
        return []
    tree = json.loads(fetch_value(connection, "SELECT json_serialize_sql(?::VARCHAR)", [sql]))
    if tree["error"]:
        return mentioned
    used = {str(node.get("table_name") or node.get("function_name")).strip('"').lower() for node in nodes(tree)}
    quoted = set(re.findall(r"\(\s*'(\w+)'\s*\)", sql.lower()))  # As in class_counts('my_view').
    return [name for name in mentioned if name in used | quoted]
