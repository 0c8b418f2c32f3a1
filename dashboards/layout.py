"""The pieces that pages are made of. Text from a dataset or a URL goes only into st.text, tables and charts."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import altair as alt
import polars as pl
import streamlit as st

from drivehouse.dashboards import url
from drivehouse.dashboards.charts.common import MARK, Chart
from drivehouse.dashboards.pictures import show_thumbnails
from drivehouse.dashboards.query import FRAME_KEY, Query
from drivehouse.dashboards.routes import page
from drivehouse.dashboards.source import Source
from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.results import write_csv

LISTED_ROWS = 500
Pick = dict[str, Any]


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
        st.markdown(f"**{title}**", width="stretch")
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


def count_panel(
    source: Source, title: str, items: Query, by: Sequence[str], draw: Callable[[pl.DataFrame], Chart], note: str = ""
) -> None:
    """A chart of the number of `items` for each value of the columns `by`. A click lists them."""
    with st.container(border=True):
        counts = items.counted(*by)
        heading(title, counts, source.rows(counts))
        drill_chart(source, title, source.rows(counts), draw, by, items.picked)
        if note:
            st.caption(note)


def drill_chart(
    source: Source,
    name: str,
    rows: pl.DataFrame,
    draw: Callable[[pl.DataFrame], Chart],
    by: Sequence[str],
    behind: Callable[[Pick], Query],
    order: str = "dataset, scene_id, frame",
) -> None:
    """A click puts the mark's values of `by` into the URL, and that opens the list of the frames `behind` it."""
    if rows.is_empty():
        st.caption("Nothing to show for this selection.")
        return
    picks = {json.dumps(pick): pick for pick in rows.select(by).iter_rows(named=True)}
    clickable_chart(name, rows, draw, lambda row: url.put(list=name, pick=json.dumps({c: row[c] for c in by})))
    # Only a mark that the chart has can be listed, so nothing else in a URL reaches a query.
    if st.query_params.get("list") == name and (pick := picks.get(st.query_params.get("pick", ""))) is not None:
        _frames_dialog(source, pick, behind, order)


def frames_chart(name: str, rows: pl.DataFrame, draw: Callable[[pl.DataFrame], Chart]) -> None:
    """A chart in which every mark is a frame. A click opens it."""
    if rows.is_empty():
        st.caption("Nothing to show for this selection.")
    else:
        clickable_chart(name, rows, draw, _open_frame)


def clickable_chart(
    name: str, rows: pl.DataFrame, draw: Callable[[pl.DataFrame], Chart], on_click: Callable[[Pick], None]
) -> None:
    chart = draw(rows.with_row_index(MARK)).add_params(alt.selection_point("click", fields=[MARK], toggle=False))
    key = _fresh_key(f"chart_{name}")

    def clicked() -> None:
        if marks := st.session_state[key]["selection"].get("click"):
            _forget_selection(f"chart_{name}")
            on_click(rows.row(marks[0][MARK], named=True))

    show_chart(chart, key=key, on_select=clicked)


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


def clickable_table(name: str, rows: pl.DataFrame, on_click: Callable[[Pick], None], **options: Any) -> None:
    key = _fresh_key(f"table_{name}")

    def clicked() -> None:
        selection = st.session_state[key]["selection"]
        if positions := [*selection["rows"], *(position for position, _ in selection["cells"])]:
            _forget_selection(f"table_{name}")
            on_click(rows.row(positions[0], named=True))

    table(rows, key=key, on_select=clicked, selection_mode=["single-row", "single-cell"], **options)


def frames_table(name: str, rows: pl.DataFrame, **options: Any) -> None:
    """Rows that have a frame's key. A click opens the frame."""
    shown = [column for column in rows.columns if column != "dataset" or rows["dataset"].n_unique() > 1]
    narrow = {"scene_id": st.column_config.TextColumn(width="medium")}
    clickable_table(name, rows, _open_frame, column_order=shown, column_config=narrow, **options)


def drill_table(
    source: Source, name: str, rows: pl.DataFrame, by: Sequence[str], behind: Callable[[Pick], Query], **options: Any
) -> None:
    """As `drill_chart`, for a table."""
    picks = {json.dumps(pick): pick for pick in rows.select(by).iter_rows(named=True)}
    order = options.pop("order", "dataset, scene_id, frame")
    clickable_table(name, rows, lambda row: url.put(list=name, pick=json.dumps({c: row[c] for c in by})), **options)
    if st.query_params.get("list") == name and (pick := picks.get(st.query_params.get("pick", ""))) is not None:
        _frames_dialog(source, pick, behind, order)


def _open_frame(row: Pick) -> None:
    # A callback cannot switch pages, so it leaves word for the run that follows it.
    st.session_state["frame_to_open"] = dict(
        zip(("dataset", "scene", "frame"), (str(row[c]) for c in FRAME_KEY), strict=True)
    )


def follow_click_on_frame() -> None:
    if wanted := st.session_state.pop("frame_to_open", None):
        st.switch_page(page("frame"), query_params=wanted)


def _fresh_key(name: str) -> str:
    return f"{name}_{st.session_state.get(f'clicks_{name}', 0)}"


def _forget_selection(name: str) -> None:
    """A new key clears the widget's selection, so that the same mark can be clicked again."""
    st.session_state[f"clicks_{name}"] = st.session_state.get(f"clicks_{name}", 0) + 1


@st.dialog("The frames behind it", width="large", on_dismiss=lambda: url.put(list=None, pick=None))
def _frames_dialog(source: Source, pick: Pick, behind: Callable[[Pick], Query], order: str) -> None:
    follow_click_on_frame()
    with explaining_errors():
        items = behind(pick)
        listed, total = items.first(LISTED_ROWS, order), source.count(items)
        rows = source.rows(listed)
        st.text(" · ".join(f"{column}: {'none' if value is None else value}" for column, value in pick.items()))
        show_thumbnails(source, rows)
        heading(f"{total:,} rows" if total != 1 else "1 row", listed, rows)
        nested = [name for name, kind in rows.schema.items() if kind.is_nested()]
        empty = [column.name for column in rows if column.null_count() == len(rows) > 0]
        frames_table("listed", rows.drop(*{*nested, *empty, *pick} - set(FRAME_KEY)))
        st.caption(("The first 500 are listed. " if total > LISTED_ROWS else "") + "Click a row to open its frame.")
