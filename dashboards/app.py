"""The frame around every page: the menu, the snapshot to read, and what to say when there is nothing to show."""

from functools import partial

import streamlit as st

from drivehouse.dashboards import drill, layout, routes
from drivehouse.dashboards.pages import (
    export,
    frame,
    hazards,
    lane_changes,
    models,
    overview,
    pedestrians,
    sql,
    trajectories,
)
from drivehouse.dashboards.source import Source
from drivehouse.queries.errors import explaining_os_errors
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.snapshot import Snapshot

# By URL path: title, icon and function.
PAGES = {
    "overview": ("Overview", "dashboard", overview.show),
    "trajectories": ("Trajectories", "route", trajectories.show),
    "hazards": ("Hazards", "warning", hazards.show),
    "lane_changes": ("Lane changes", "alt_route", lane_changes.show),
    "pedestrians": ("Pedestrians", "directions_walk", pedestrians.show),
    "models": ("Models", "leaderboard", models.show),
    "frame": ("Frame", "photo_camera", frame.show),
    "sql": ("SQL", "terminal", sql.show),
    "export": ("Export", "file_export", export.show),
}
_SNAPSHOT_POLL_S = 3
# A table's built-in CSV would let a spreadsheet run a cell as a formula; ours, beside each title, does not.
# These selectors are Streamlit's internals. Its theme has no setting for padding or wrapping, and
# client.disableDataExport would also take away copying a command and saving a chart.
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 3.8rem 2.2rem 3rem; }
[data-testid="stText"] { overflow-wrap: anywhere; }
.st-key-editor textarea { font-family: "Source Code Pro", monospace; }
button[aria-label="Download as CSV"] { display: none; }
</style>"""
_EMPTY = (
    "The warehouse is empty. Load a dataset with `drivehouse ingest PATH`, or synthetic samples with "
    "`drivehouse demo`. It will show here by itself."
)


def show_app(folder: str, home: str = "overview") -> None:
    st.set_page_config(page_icon="🚗", layout="wide")  # A Material icon here would be fetched from the internet.
    store = Store.at(folder)
    pages = {
        path: st.Page(
            partial(_show_page, store, path),
            title=title,
            icon=f":material/{icon}:",
            url_path=path,
            default=path == home,
        )
        for path, (title, icon, _) in PAGES.items()
    }
    routes.register(pages)
    current = st.navigation(list(pages.values()), position="top")
    st.set_page_config(page_title=f"{current.title} · drivehouse")
    st.html(_STYLE)
    current.run()
    drill.follow_click_on_frame()


def _show_page(store: Store, path: str) -> None:
    title, _, show = PAGES[path]
    st.session_state["has_just_arrived"] = st.session_state.get("path") != path
    st.session_state["path"] = path
    top = st.container(horizontal=True, vertical_alignment="center")
    top.header(title, anchor=False, width="content")
    with layout.explaining_errors(), explaining_os_errors(store.root):
        snapshot = store.snapshot() if store.root.exists() else Snapshot()
        with top:
            if snapshot.is_synthetic:
                st.badge(
                    "SYNTHETIC data: it says nothing about the real datasets", icon=":material/science:", color="orange"
                )
            _rerun_on_commit(store, snapshot.number)
        if snapshot.datasets:
            show(Source(store, snapshot))
        else:
            st.info(_EMPTY, icon=":material/inbox:")


@st.fragment(run_every=_SNAPSHOT_POLL_S)
def _rerun_on_commit(store: Store, shown: int) -> None:
    if store.snapshot_path(shown + 1).exists():
        st.rerun()
