"""--y-right: negates y and heading in paths and routes, which are known by their type wherever they are nested."""

import json
import re
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import fetch_value
from drivehouse.warehouse.engine.saved import nodes, select_of
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.export.exported_relation import ExportedRelation
from drivehouse.warehouse.schema import TABLES

_LATERAL, _YAW_RATE = {"y", "heading"}, "yaw_rate"
# The views whose own y and heading are in the ego frame. In a stored table, they are in the world's.
_EGO_POINTS = {"waypoints", "neighbours"}
_WORLD_TABLES = {table.name for table in TABLES.values() if any(column.name == "y" for column in table.columns)}
_EGO_FRAME_WORDS = {*_EGO_POINTS, "past", "future", "path", "route"}
_SECOND_OF_ITS_NAME = re.compile(r"(y|heading)[_:]\d+", re.IGNORECASE)


def describe_axes(y_right: bool) -> str:
    lateral = "y right, heading clockwise" if y_right else "y left, heading counter-clockwise"
    return f"ego frame, x forward, {lateral}; metres, seconds, radians"


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind))


def _is_series(kind: pa.DataType) -> bool:
    return _is_list(kind) and bool(pa.types.is_floating(kind.value_type))


@dataclass(frozen=True)
class Mirror:
    has_waypoints: bool  # Plain numbers named y and heading are points of a path.
    has_unpacked_paths: bool  # Lists named y and heading are a path's, as from `future.*`.
    has_motion: bool = False  # A number named yaw_rate is that of the view motion.

    def apply(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = [self._mirrored(batch.column(i), field, False) for i, field in enumerate(batch.schema)]
        return pa.RecordBatch.from_arrays(columns, schema=batch.schema)

    def reaches(self, field: pa.Field, is_in_path: bool = False) -> bool:
        if self._is_lateral(field, is_in_path):
            return True
        inner = (field.type.field(i) for i in range(field.type.num_fields))
        return any(self.reaches(child, _is_path(field.type)) for child in inner)

    def _is_lateral(self, field: pa.Field, is_in_path: bool) -> bool:
        if field.name.lower() == _YAW_RATE:
            return self.has_motion and bool(pa.types.is_floating(field.type))
        if field.name.lower() not in _LATERAL:
            return False
        if _is_series(field.type):
            return is_in_path or self.has_unpacked_paths
        return self.has_waypoints and bool(pa.types.is_floating(field.type))

    def _mirrored(self, array: pa.Array, field: pa.Field, is_in_path: bool) -> pa.Array:
        kind = field.type
        if not self.reaches(field, is_in_path):
            return array
        if pa.types.is_floating(kind):
            return _negated(array)
        if pa.types.is_struct(kind):
            children = [self._mirrored(array.field(i), child, _is_path(kind)) for i, child in enumerate(kind)]
            return pa.StructArray.from_arrays(children, fields=list(kind), mask=array.is_null())
        is_lateral = self._is_lateral(field, is_in_path)
        values = _negated(array.values) if is_lateral else self._mirrored(array.values, kind.field(0), False)
        own_buffers = array.buffers()[: kind.num_buffers]
        return pa.Array.from_buffers(kind, len(array), own_buffers, offset=array.offset, children=[values])


def _negated(numbers: pa.Array) -> pa.Array:
    return pc.subtract(pa.scalar(0.0, numbers.type), numbers)  # Plain negation would write -0.0.


def _is_path(kind: pa.DataType) -> bool:
    """A path or a route."""
    return bool(pa.types.is_struct(kind)) and {"x", "y"} <= {f.name.lower() for f in kind if _is_series(f.type)}


def plan_mirror(session: Session, relation: ExportedRelation, columns: list[str]) -> Mirror:
    """Refuse a query whose y values cannot all be found again, since the manifest would state the wrong axes."""
    if relation.table:
        return Mirror(relation.table in _EGO_POINTS, has_unpacked_paths=False, has_motion=relation.table == "motion")
    texts = [relation.sql, *map(select_of, session.used_saved())]
    tree = list(nodes([json.loads(fetch_value(session, "SELECT json_serialize_sql(?)", [text])) for text in texts]))
    words = {word for node in tree for word in _names(node)}
    reads_ego, reads_world = bool(words & _EGO_FRAME_WORDS), bool(words & _WORLD_TABLES)
    mirror = Mirror(bool(words & _EGO_POINTS), reads_ego or not reads_world, "motion" in words)
    with session.explaining_errors():
        schema = session.relation(f"FROM {relation.name} LIMIT 0").to_arrow_reader().schema
    reached = [name for name in columns if mirror.reaches(schema.field(name))]
    is_mixed = reads_world and not all(reads_ego and Mirror(False, False).reaches(schema.field(n)) for n in reached)
    items = [item for node in tree for item in node.get("select_list", [])]
    is_reworked = any(_reworks(item, _LATERAL) for item in items)
    if mirror.has_motion and any(_reworks(item, {_YAW_RATE}) for item in items):
        raise DrivehouseError("--y-right negates motion's yaw_rate, so select it as it is, under its own name.")
    # Tables and subqueries are the nodes that can be sampled. Their names stand for whole rows.
    rows = {node[key].lower() for node in tree if "sample" in node for key in ("alias", "table_name") if key in node}
    is_hidden = any(_may_hide_y(node, rows) for node in tree) or (reads_ego and not reached)
    is_renamed = any(map(_SECOND_OF_ITS_NAME.fullmatch, columns))
    if (reached or reads_ego) and (is_mixed or is_reworked or is_hidden or is_renamed):
        raise DrivehouseError(
            "--y-right cannot tell which of this query's numbers are a path's y or heading: it has none, renames them, "
            "computes with them or mixes them with world poses. Select whole paths, or waypoints' y and heading "
            "as they are."
        )
    return mirror


def _names(node: dict[str, Any]) -> set[str]:
    """The columns, fields and tables that one node names. A field can also be named by a string."""
    stated = [*node.get("column_names", []), *map(node.get, ("table_name", "relation_name", "text", "alias"))]
    return {name.lower() for name in stated if isinstance(name, str) and re.fullmatch(r"\w+", name)}


def _may_hide_y(node: dict[str, Any], rows: set[str]) -> bool:
    """Whether a node can rename columns without naming them, or turns a path, or one of `rows` whole, into text."""
    renames = node.get("column_name_alias") or node.get("rename_list") or node.get("aliases")
    renames_pattern = node.get("class") == "STAR" and node.get("columns") and node.get("alias")
    converts = node.get("class") == "CAST" or "json" in node.get("function_name", "")
    converts_path = converts and any(
        _names(inner) & _EGO_FRAME_WORDS or inner.get("column_names", ["?"])[-1].lower() in rows
        for inner in nodes(node)
    )
    return bool(renames or renames_pattern or converts_path or node.get("type") == "PIVOT")


def _reworks(item: dict[str, Any], names: set[str]) -> bool:
    """Whether an item of a select list uses one of `names` other than by passing it on as it is."""
    if item["class"] == "COLUMN_REF" and item["alias"].lower() in ("", item["column_names"][-1].lower()):
        return False
    return any(_names(node) & names for node in nodes(item))
