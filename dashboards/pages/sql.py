"""Free-form SQL, which only the sandbox runs."""

from functools import partial

import polars as pl
import streamlit as st

from drivehouse.dashboards import drill, layout, url
from drivehouse.dashboards.answers import DOWNLOADS, for_showing
from drivehouse.dashboards.charts.quick import KINDS, quick_chart
from drivehouse.dashboards.examples import EXAMPLES
from drivehouse.dashboards.open_snapshot import OpenSnapshot, cached, cached_large, forget_stopped
from drivehouse.dashboards.query import FRAME_KEY
from drivehouse.dashboards.wording import counted
from drivehouse.queries.report import Report
from drivehouse.warehouse.describe import describe
from drivehouse.warehouse.engine.sandbox import LIMITS, Answer, run_query
from drivehouse.warehouse.engine.saved import statement_of

_SHOWN_ROWS = 1000
_CHART_PARAMETERS = dict.fromkeys(("chart", "x", "y", "colour"))


def show(opened: OpenSnapshot) -> None:
    text = st.query_params.get("q", "")
    editor, schema = st.columns(2)
    with editor:
        _editor(text)
    with schema, layout.explaining_errors():
        _schema(opened)
    if text.strip():
        _result(opened, _answer(opened, text))


@cached_large
def _answer(opened: OpenSnapshot, text: str) -> Answer:
    return opened.sandboxed(run_query, text)


@cached
def _described(opened: OpenSnapshot, name: str | None) -> Report:
    with opened.session() as session:
        return describe(session, name)


def _editor(text: str) -> None:
    def run() -> None:
        forget_stopped()
        url.put(q=st.session_state["editor"])

    def run_example() -> None:
        url.put(q=EXAMPLES.get(st.session_state["example"], text), **_CHART_PARAMETERS)

    if "editor" not in st.session_state or st.session_state.get("edited_from") != text:
        st.session_state["editor"] = text or next(iter(EXAMPLES.values()))
        st.session_state["edited_from"] = text
    st.selectbox("Examples", EXAMPLES, None, key="example", placeholder="Run an example", on_change=run_example)
    # Text that has not been run is no part of the view, but it is kept for the way back.
    st.text_area("Query", key="editor", height=250, label_visibility="collapsed", persist_state="session")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Run", type="primary", icon=":material/play_arrow:", on_click=run, shortcut="Mod+Enter")
        st.caption(
            f"One SELECT, within {LIMITS.deadline_s:g} s, {LIMITS.memory_mb:,} MB of memory, "
            f"and {LIMITS.rows:,} rows or {LIMITS.result_mb} MB of result."
        )


def _schema(opened: OpenSnapshot) -> None:
    saved = {each.name: each for each in opened.snapshot.saved}
    kinds = {name: f"saved {each.kind}" for name, each in saved.items()}
    kinds |= {r["name"]: r["kind"] for r in _described(opened, None).rows if r["kind"] not in ("dataset", "column")}
    names = sorted(kinds, key=lambda name: name != "samples")
    name = url.choice("Schema", "describe", names, titled=lambda name: f"{name} ({kinds[name]})")
    if name in saved:
        st.code(statement_of(saved[name]), "sql", wrap_lines=True)
        return
    report = _described(opened, name)
    with st.container(height=320, border=False):
        if "macro" in report.rows[0]:
            layout.notes(report.rows[0].values())
        else:
            layout.wrapped_table(report.pl())
        layout.notes(report.notes)


def _result(opened: OpenSnapshot, answer: Answer) -> None:
    total, rows = answer.table.num_rows, for_showing(answer.table.slice(0, _SHOWN_ROWS))
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = f"; the first {_SHOWN_ROWS:,} are shown and charted" if total > _SHOWN_ROWS else ""
        st.markdown(f"**{counted(total, 'row')}**{shown}", width="content")
        for label, write in DOWNLOADS.items():
            st.download_button(
                label,
                partial(write, answer.table),
                f"result.{label.lower()}",
                on_click="ignore",
                icon=":material/download:",
            )
    if answer.is_cut_short:
        st.warning("The result was cut short, in the downloads too. For all of it, use `drivehouse sql -o FILE`.")
    left, right = st.columns([3, 2])
    with left:
        dataset, scene, frame = (rows.schema.get(name, pl.Null()) for name in FRAME_KEY)
        if dataset == scene == pl.String and frame.is_integer():
            drill.frames_table(opened, "result", rows, is_rounded=False)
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
        # The chart outlives a change of the query, as far as the new result has its columns.
        x, y = url.choice("Of", "x", plain, is_lenient=True), url.choice("Value", "y", numbers, is_lenient=True)
        group = url.choice("Colour", "colour", ["", *plain], titled=lambda name: name or "(none)", is_lenient=True)
    layout.show_chart(quick_chart(rows, kind, x, y, group))
    if rows[x].is_duplicated().any() and kind == "bar":
        st.caption("Rows that share a category are drawn apart, never added up. Colour tells them apart.")
