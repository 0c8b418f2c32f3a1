"""The current filter as a split: its counts, its command line and its download."""

import polars as pl
import streamlit as st

from drivehouse.dashboards import layout, url
from drivehouse.dashboards.charts.counts import stacked_shares
from drivehouse.dashboards.exporting import MAX_DOWNLOAD_MB, MAX_DOWNLOAD_ROWS, Order, archive, preview
from drivehouse.dashboards.filters import choose_dataset, choose_filter
from drivehouse.dashboards.source import Source
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.report import SYNTHETIC_NOTE, Report
from drivehouse.warehouse.export.options import SOURCE_SPLIT, ExportOptions
from drivehouse.warehouse.store.snapshot import Dataset

# What can be exported, with the columns that it can be balanced on.
_TABLES = {
    "samples": ("maneuver", "difficulty", "hazard_category"),
    "instructions": ("label",),
    "candidates": ("side", "lane", "selected"),
    "intents": ("label",),
    "intent_votes": ("label",),
    "questions": ("label",),
    "hazards": ("edit_status",),
}
_WHERE_HINT = "A SQL condition on the exported rows, their scene's columns and `is_held_out`, as for `export --where`."
_SPLITS = {"none": "one split", "source": "the source's splits", "shares": "shares of the scenes"}
_HELD_OUT = {"refuse": "refuse to train on them", "drop": "leave them out", "allow": "allow them in training"}


def show(source: Source) -> None:
    dataset = choose_dataset(source.datasets(), ["table", "balance"])
    order = Order(choose_filter(source, dataset, hint=_WHERE_HINT), _choose_options(source.snapshot.dataset(dataset)))
    st.markdown("**The same on the command line**")
    st.code(order.stated.command("my-split"), "bash", wrap_lines=True)
    report = preview(source, order)
    with st.container(horizontal=True, vertical_alignment="center"):
        is_too_large = sum(split["rows"] for split in report.rows) > MAX_DOWNLOAD_ROWS
        if st.button("Prepare the download", icon=":material/folder_zip:", disabled=is_too_large):
            with st.spinner("Writing…"), layout.explaining_errors():
                data = archive(source, order)
                label = f"Download ({len(data) / 1e6:,.1f} MB)"
                st.download_button(label, data, f"{dataset}.zip", "application/zip", on_click="ignore", type="primary")
        st.caption(
            f"A zip of Parquet files, their card and their manifest, of up to {MAX_DOWNLOAD_ROWS:,} rows and "
            f"{MAX_DOWNLOAD_MB} MB. For more, or to add `--images`, run the command."
        )
    _counts(report, order.stated.command("my-split") + " --dry-run")
    layout.notes(note for note in report.notes if note != SYNTHETIC_NOTE and not note.startswith("Dry run"))


def _choose_options(dataset: Dataset) -> ExportOptions:
    views = {
        "samples": True,
        "instructions": "lane_change" in dataset.facts.tasks,
        "intent_votes": dataset.rows("intents"),
    }
    conditions = []
    with st.grid(4, min_column_width=200, vertical_alignment="bottom"):
        table = url.choice(
            "Rows of",
            "table",
            [t for t in _TABLES if (views[t] if t in views else dataset.rows(t))],
            resets=["balance"],
        )
        kind = url.choice("Split into", "into", list(_SPLITS), titled=_SPLITS.__getitem__)
        balance = url.optional_choice("Balance on", "balance", _TABLES[table], "nothing")
        limit = url.number("At most (rows)", "limit", 1, 10**9, 1000, "all")
        split = _choose_shares() if kind == "shares" else SOURCE_SPLIT if kind == "source" else None
        held_out = url.choice("Held-out scenes", "held_out", list(_HELD_OUT), titled=_HELD_OUT.__getitem__)
        seed = url.number("Seed", "seed", 0, 2**31, 1, "0")
        y_right = url.switch("y points right", "y_right", "For loaders with left-handed axes. The default is y left.")
        if table == "instructions" and url.switch("Only rows with a path", "with_path"):
            conditions.append("path IS NOT NULL")
    return ExportOptions(
        dataset=(dataset.name,),
        table=None if table == "samples" else table,
        where=" AND ".join(conditions + ["NOT is_held_out"] * (held_out == "drop")) or None,
        split=split,
        seed=int(seed or 0),
        balance=(balance,) if balance else (),
        limit=None if limit is None else int(limit),
        allow_held_out=held_out == "allow",
        y_right=y_right,
    )


def _choose_shares() -> str:
    percents = {name: round(url.slider(f"{name} (% of scenes)", name, 10, 100, 1.0)) for name in ("val", "test")}
    if sum(percents.values()) > 100:
        raise DrivehouseError("val and test together cannot take more than 100% of the scenes.")
    percents = {"train": 100 - sum(percents.values()), **percents}
    return ",".join(f"{name}={percent / 100:g}" for name, percent in percents.items() if percent)


def _counts(report: Report, command: str) -> None:
    classes = report.pl("classes")
    with layout.panels():
        with st.container(border=True, height="stretch"):
            layout.heading("Rows by split", None, report.pl(), command)
            layout.table(report.pl())
        for (column,), rows in classes.partition_by("column", as_dict=True).items() if len(classes) else ():
            with st.container(border=True, height="stretch"):
                layout.heading(f"Classes of `{column}`", None, rows, command)
                # A label comes as "task, label", and means something only within its task.
                task, label = (
                    pl.col("class").cast(pl.String).str.extract(r"^(?:(.*), )?(.*)$", part) for part in (1, 2)
                )
                rows = rows.select(
                    split=pl.concat_str("split", task, separator=": ", ignore_nulls=True), label=label, n="rows"
                )
                layout.show_chart(stacked_shares(rows, "split", "label", "rows"))
