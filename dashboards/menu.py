"""The menu. Each link holds the whole URL of the view that it leads to, so that no page has state of its own."""

import re
from collections.abc import Mapping

import streamlit as st

from drivehouse.dashboards import routes, url
from drivehouse.dashboards.filters import FILTER_PARAMETERS
from drivehouse.dashboards.open_snapshot import OpenSnapshot
from drivehouse.dashboards.url import Parameters

# The pages that share the filter, with the table that a dataset needs there.
_FILTERED = {"trajectories": "trajectories", "models": "frames", "export": "frames"}
_FOR_ANY_DATASET = ("tab", "into", "val", "test", "seed", "held_out", "limit", "y_right")


def show_menu(opened: OpenSnapshot, titles: Mapping[str, tuple[str, str]], current: str) -> None:
    """`titles` has each path's title and icon."""
    visited: dict[str, Parameters] = st.session_state.setdefault("last_urls", {})
    before = _filter_in(visited.get(current, {}))
    visited[current] = {name: values for name, values in url.stated().items() if name not in ("list", "pick")}
    latest = _shared_filter(opened, current, before, _filter_in(visited[current]))
    with st.container(key="menu", horizontal=True, gap="xxsmall"):
        for path, (title, icon) in titles.items():
            wanted = visited.get(path, {})
            if path == current:  # A way out of any URL that no longer works.
                wanted, title = {}, f"**{title}**"
            elif path in _FILTERED and latest.get("dataset", [""])[0] in opened.datasets(_FILTERED[path]):
                wanted = _with_filter(wanted, latest)
                if wanted.get("beside", [""])[0] not in opened.datasets(_FILTERED[path]):
                    wanted = {name: values for name, values in wanted.items() if name != "beside"}
            routes.link(path, title, wanted, icon)


def _shared_filter(opened: OpenSnapshot, current: str, before: Parameters, now: Parameters) -> Parameters:
    """A page that lacks the filter's dataset shows another. Merely looking at that one does not choose it."""
    shared: Parameters = st.session_state.get("shared_filter", {})
    if current in _FILTERED:
        is_lacking = "dataset" in shared and shared["dataset"][0] not in opened.datasets(_FILTERED[current])
        if not is_lacking or ("dataset" in before and now != before):
            shared = st.session_state["shared_filter"] = now
    return shared


def _filter_in(view: Parameters) -> Parameters:
    """Without a condition on columns that only Export has."""
    where = " ".join(view.get("where", ()))
    is_for_export = view.get("table", ["samples"]) != ["samples"] or re.search(r"(?i)is_held_out\b|_export_", where)
    return {name: view[name] for name in FILTER_PARAMETERS if name in view and not (name == "where" and is_for_export)}


def _with_filter(view: Parameters, wanted: Parameters) -> Parameters:
    if _filter_in(view) == wanted:
        return view
    is_same = view.get("dataset") == wanted["dataset"]
    kept = (name for name in view if name not in FILTER_PARAMETERS and (is_same or name in _FOR_ANY_DATASET))
    return wanted | {name: view[name] for name in kept if name not in ("within", "board")}
