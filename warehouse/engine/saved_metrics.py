"""A saved macro of (path, future), as a metric."""

import re
from functools import partial

import duckdb
import numpy as np
import pyarrow as pa

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.metrics import Array, Forecasts, Metric, Points, registry
from drivehouse.queries.sqltext import quote_name
from drivehouse.warehouse.engine.session import Session

# Columns that a leaderboard's rows, or its frames' scores, have already.
_TAKEN = re.compile(
    r"model|dataset|split|variant|board|slice|item|scene_id|frames?|scenes|status|k|rank|coverage|missing|invalid|"
    r"too_short|horizon(_s)?|runs|gap|difference|p_value|verdict|answered_modes|\w+_(low|high|sd|answered)"
)


def saved_metrics(session: Session, asked: tuple[str, ...]) -> dict[str, Metric]:
    """Every saved macro of two arguments. Only those asked for are defined."""
    metrics = {}
    for name, saved in session.saved.items():
        if saved.kind != "macro" or name in registry() or not re.match(r"\w+\s*,\s*\w+\s*(,|$)", saved.parameters):
            continue
        if name in asked and _TAKEN.fullmatch(name):
            raise DrivehouseError(f"A leaderboard has a column {name} already. Save the macro under another name.")
        if name in asked and (fault := session.fault_of_saved(name)):
            raise DrivehouseError(f"The saved macro {name} no longer works. {fault}")
        first, second = (each.strip().lower() for each in saved.parameters.split(",")[:2])
        arguments = "_future, _path" if first == "future" or second == "path" else "_path, _future"
        about = "Your saved macro, of the mode that ade takes. Lower counts as better."
        metrics[name] = Metric(name, "", about, partial(_values, session.connection, name, arguments))
    return metrics


def _paths(times_s: Array, points: Points) -> pa.StructArray:
    def lists(values: Array) -> pa.Array:
        flat = pa.array(np.broadcast_to(values, points.x_m.shape).ravel())
        return pa.FixedSizeListArray.from_arrays(flat, values.shape[-1]).cast(pa.list_(pa.float64()))

    columns = [lists(each) for each in (times_s, *points)]
    return pa.StructArray.from_arrays(
        [*columns, pa.nulls(len(columns[0]), columns[0].type)], ["t", "x", "y", "heading"]
    )


def _values(connection: duckdb.DuckDBPyConnection, name: str, arguments: str, forecasts: Forecasts) -> Array:
    modes = forecasts.judged_modes
    predicted = Points(*(each[:, :modes] for each in forecasts.predicted))
    truth = Points(*(np.broadcast_to(each[:, None], predicted.x_m.shape) for each in forecasts.truth))
    paths = {
        "_path": _paths(forecasts.times_s[:, None], predicted),
        "_future": _paths(forecasts.times_s[:, None], truth),
    }
    table = pa.table(paths | {"_row": np.arange(len(paths["_path"]))})
    try:
        with connection.cursor() as cursor:  # Parts are scored in several threads.
            cursor.register("_paths", table)
            sql = f"SELECT coalesce({quote_name(name)}({arguments})::DOUBLE, 'nan') AS v FROM _paths ORDER BY _row"
            values = np.asarray(cursor.execute(sql).fetchnumpy()["v"])
    except duckdb.Error as error:
        raise DrivehouseError(f"--metric {name} must give a number for (path, future). {error}") from None
    if len(values) != len(table) or np.isinf(values).any():
        raise DrivehouseError(f"--metric {name} must give one finite number, or NULL, for each path.")
    return np.asarray(values.reshape(-1, modes).mean(axis=1))
