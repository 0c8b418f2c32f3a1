"""Tells whether SQL that someone else wrote can only read.

`FROM query(?)` takes one SELECT and refuses a COPY inside it. That is not enough: some table functions, such as
json_execute_serialized_sql, run SQL of their own. So only known ones may be called.
"""

import json
from collections.abc import Collection
from typing import Any

import duckdb

from drivehouse.queries.definitions import definition_names
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import fetch_value

_TABLE_FUNCTIONS = {
    *("range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree", "histogram"),
    *("duckdb_columns", "duckdb_views", "duckdb_functions", "duckdb_settings", "duckdb_types", "pragma_version"),
}


def require_one_select(
    connection: duckdb.DuckDBPyConnection, text: str, advice: str, also_allowed: Collection[str] = ()
) -> None:
    allowed = {*_TABLE_FUNCTIONS, *definition_names(), *also_allowed}

    def inspect(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("type") == "TABLE_FUNCTION" and (name := node["function"]["function_name"].lower()) not in allowed:
            raise DrivehouseError(f"The table function {name} is not available. {advice}")
        return node

    tree = json.loads(fetch_value(connection, "SELECT json_serialize_sql(?::VARCHAR)", [text]), object_hook=inspect)
    if tree["error"]:
        connection.extract_statements(text)  # For a syntax error, this shows the place.
        raise DrivehouseError(advice)
