"""Free-form SQL, which only the sandbox runs."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import streamlit as st

from drivehouse.dashboards import drill, layout, url
from drivehouse.dashboards.charts.quick import KINDS, quick_chart
from drivehouse.dashboards.examples import EXAMPLES
from drivehouse.dashboards.query import FRAME_KEY
from drivehouse.dashboards.source import Source, cached, cached_large
from drivehouse.queries.report import Report
from drivehouse.warehouse.describe import describe
from drivehouse.warehouse.engine.sandbox import LIMITS, Answer, run_query
from drivehouse.warehouse.results import write_json

_SHOWN_ROWS = 1000
_CHART_PARAMETERS = dict.fromkeys(("chart", "x", "y", "colour"))


def show(source: Source) -> None:
    text = st.query_params.get("q", "")
    editor, schema = st.columns([3, 2])
    with editor:
        _editor(text)
    with schema, layout.explaining_errors():
        _schema(source)
    if text.strip():
        _result(_answer(source, text))


@cached_large
def _answer(source: Source, text: str) -> Answer:
    return run_query(source.store, source.snapshot, text)


@cached
def _described(source: Source, name: str | None) -> Report:
    with source.session() as session:
        return describe(session, name)


def _editor(text: str) -> None:
    def run(sql: str) -> None:
        url.put(q=sql, **_CHART_PARAMETERS)

    if "editor" not in st.session_state or st.session_state.get("edited_from") != text:
        st.session_state["editor"] = text or next(iter(EXAMPLES.values()))
        st.session_state["edited_from"] = text
    st.selectbox(
        "Examples",
        EXAMPLES,
        None,
        key="example",
        placeholder="Run an example",
        on_change=lambda: run(EXAMPLES.get(st.session_state["example"], text)),
    )
    with st.form("sql", border=False):
        st.text_area("Query", key="editor", height=250, label_visibility="collapsed")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.form_submit_button(
                "Run", type="primary", icon=":material/play_arrow:", on_click=lambda: run(st.session_state["editor"])
            )
            st.caption(
                f"One SELECT, within {LIMITS.deadline_s:g} s, {LIMITS.memory_mb:,} MB of memory, "
                f"and {LIMITS.rows:,} rows or {LIMITS.result_mb} MB of result."
            )


def _schema(source: Source) -> None:
    kinds = {row["name"]: row["kind"] for row in _described(source, None).rows if row["kind"] != "dataset"}
    names = sorted(kinds, key=lambda name: name != "samples")
    report = _described(source, url.choice("Schema", "describe", names, titled=lambda name: f"{name} ({kinds[name]})"))
    if "macro" in report.rows[0]:
        layout.notes(report.rows[0].values())
    else:
        layout.table(
            report.pl(), height=250, row_height=28, column_config={"type": st.column_config.TextColumn(width="small")}
        )
    layout.notes(report.notes)


def _result(answer: Answer) -> None:
    total, rows = answer.table.num_rows, pl.DataFrame(answer.table.slice(0, _SHOWN_ROWS))
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = f"; the first {_SHOWN_ROWS:,} are shown and charted" if total > _SHOWN_ROWS else ""
        st.markdown(f"**{total:,} {'row' if total == 1 else 'rows'}**{shown}", width="content")
        for label, write in _DOWNLOADS.items():
            st.download_button(
                label,
                partial(write, answer.table),
                f"result.{label.lower()}",
                on_click="ignore",
                icon=":material/download:",
            )
    if answer.is_cut_short:
        st.warning("The result was cut short, in the downloads too. For all of it, use `drivehouse sql -o FILE`.")
    rows = rows.cast({pl.Decimal: pl.Float64})
    left, right = st.columns([3, 2])
    with left:
        if set(FRAME_KEY) <= set(rows.columns):
            drill.frames_table("result", rows, is_rounded=False)
            st.caption("Click a row to open its frame.")
        else:
            layout.table(rows, is_rounded=False)
    with right:
        _chart(rows)


def _chart(rows: pl.DataFrame) -> None:
    plain = [name for name, kind in rows.schema.items() if not kind.is_nested()]
    numbers = sorted(
        (name for name in plain if rows.schema[name].is_numeric()), key=lambda name: name in ("frame", plain[0])
    )
    if not numbers or rows.is_empty():
        st.caption("A chart needs a column of numbers.")
        return
    with st.container(horizontal=True, wrap=False):
        kind = url.choice("Chart", "chart", sorted(KINDS, key=lambda kind: plain[0] in numbers and kind != "points"))
        x, y = url.choice("Of", "x", plain), url.choice("Value", "y", numbers)
        group = url.optional_choice("Colour", "colour", plain, "none")
    layout.show_chart(quick_chart(rows, kind, x, y, group))
    if rows[x].is_duplicated().any() and kind == "bar":
        st.caption("Rows that share a category are drawn apart, never added up. Colour tells them apart.")


def _values(table: pa.Table) -> Iterator[tuple[object, ...]]:
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


def _json(table: pa.Table) -> str:
    stream = io.StringIO()
    write_json(table.column_names, _values(table), stream)
    return stream.getvalue()


def _parquet(table: pa.Table) -> bytes:
    stream = io.BytesIO()
    pq.write_table(table, stream, compression="zstd")
    return stream.getvalue()


_DOWNLOADS: dict[str, Callable[[pa.Table], str | bytes]] = {
    "CSV": lambda table: layout.csv_text(table.column_names, _values(table)),
    "JSON": _json,
    "Parquet": _parquet,
}
