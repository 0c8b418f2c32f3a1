"""The pieces that pages are made of. Text from a dataset or a URL goes only into st.text, tables and charts."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl
import streamlit as st

from drivehouse.dashboards.charts.common import Chart
from drivehouse.dashboards.query import Query
from drivehouse.dashboards.routes import page
from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.results import write_csv


def notice(message: str, icon: str = "info") -> None:
    with st.container(border=True, horizontal=True, wrap=False):
        st.markdown(f":material/{icon}:", width="content")
        st.text(message, width="stretch")


@contextmanager
def explaining_errors() -> Iterator[None]:
    """A mistake in one part of a page leaves the rest of it standing."""
    try:
        yield
    except DrivehouseError as error:
        notice(str(error), "error")


def needing(datasets: Sequence[str], what: str) -> Sequence[str]:
    if not datasets:
        raise DrivehouseError(
            f"This page needs {what}, and the warehouse has none. Add it with: drivehouse ingest PATH"
        )
    return datasets


def notes(lines: Iterable[str]) -> None:
    with st.container(gap="xsmall"):
        for line in lines:
            st.text(line)


def figures(values: Mapping[str, int | str]) -> None:
    with st.container(horizontal=True, gap="large"):
        for label, value in values.items():
            st.metric(label, f"{value:,}" if isinstance(value, int) else value, width="content")


def panels(columns: int = 2) -> Any:
    """Side by side where the window is wide enough."""
    return st.grid(columns, min_column_width=480)


def heading(title: str, sql: Query | None, rows: pl.DataFrame, command: str | None = None) -> None:
    """A title, with the SQL behind it and its numbers as a download."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"**{title}**", width="content")  # The right end is for a chart's own toolbar.
        with st.popover("SQL", type="tertiary", icon=":material/code:"):
            if command:
                st.code(command, "bash", wrap_lines=True)
            if sql:
                st.page_link(page("sql"), label="Open in the SQL editor", query_params={"q": sql.standalone_sql})
                st.code(sql.standalone_sql, "sql", width=760)
        name = "".join(letter if letter.isalnum() else "_" for letter in title.lower())
        st.download_button(
            "CSV",
            lambda: csv_text(rows.columns, rows.iter_rows()),
            f"{name}.csv",
            "text/csv",
            key=f"csv_{name}_{hash(sql.standalone_sql if sql else command)}",
            on_click="ignore",
            type="tertiary",
            icon=":material/download:",
        )


def csv_text(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    stream = io.StringIO()
    write_csv(names, rows, stream)
    return stream.getvalue()


def show_chart(chart: Chart, **options: Any) -> None:
    """A chart that states its width keeps it: stretching one would make its two scales unequal."""
    st.altair_chart(chart, width="content" if isinstance(chart.width, int) else "stretch", **options)


def table(rows: pl.DataFrame, *, is_rounded: bool = True, **options: Any) -> None:
    formats = {
        name: st.column_config.NumberColumn(
            format="%.3f" if kind.is_float() else "%d" if name == "frame" else "localized"
        )
        for name, kind in rows.schema.items()
        if kind.is_integer() or (kind.is_float() and is_rounded)
    }
    options["column_config"] = formats | options.get("column_config", {})
    st.dataframe(rows, hide_index=True, placeholder="", **options)
