"""A free-form query's result, as the page shows it and as files."""

import io
import re
from collections.abc import Callable, Iterator

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from drivehouse.dashboards.layout import csv_text
from drivehouse.queries.sqltext import quote_name
from drivehouse.warehouse.results import write_json

# Python cannot hold every value of these types, such as the date infinity. The browser cannot show a map either.
_BEYOND_PYTHON = r"TIME\w*|DATE"
_BEYOND_BROWSER = rf"{_BEYOND_PYTHON}|MAP|BLOB|UUID"


def _with_text_for(types: str, table: pa.Table) -> pa.Table:
    with duckdb.connect() as connection:
        rows = connection.from_arrow(table)
        for position, kind in enumerate(rows.types):
            if re.search(rf"\b({types})\b", str(kind)):
                text = rows.select(f"{quote_name(rows.columns[position])}::VARCHAR").to_arrow_table()[0]
                table = table.set_column(position, table.field(position).name, text)
    return table


def for_showing(table: pa.Table) -> pl.DataFrame:
    return pl.DataFrame(_with_text_for(_BEYOND_BROWSER, table)).cast({pl.Decimal: pl.Float64})


def _values(table: pa.Table) -> Iterator[tuple[object, ...]]:
    columns = _with_text_for(_BEYOND_PYTHON, table).columns
    return zip(*(column.to_pylist(maps_as_pydicts="strict") for column in columns), strict=True)


def _json(table: pa.Table) -> str:
    stream = io.StringIO()
    write_json(table.column_names, _values(table), stream)
    return stream.getvalue()


def _parquet(table: pa.Table) -> bytes:
    stream = io.BytesIO()
    pq.write_table(table, stream, compression="zstd")
    return stream.getvalue()


DOWNLOADS: dict[str, Callable[[pa.Table], str | bytes]] = {
    "CSV": lambda table: csv_text(table.column_names, _values(table)),
    "JSON": _json,
    "Parquet": _parquet,
}
