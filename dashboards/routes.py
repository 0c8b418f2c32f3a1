"""Links between pages, which cannot import one another's Streamlit page objects."""

from collections.abc import Mapping
from typing import Any

import streamlit as st


def register(pages: Mapping[str, Any]) -> None:
    st.session_state["pages"] = pages


def page(path: str) -> Any:
    return st.session_state["pages"][path]


def frame_link(label: str, dataset: str, scene_id: str, frame: int) -> None:
    wanted = {"dataset": dataset, "scene": scene_id, "frame": str(frame)}
    st.page_link(page("frame"), label=label, icon=":material/open_in_full:", query_params=wanted)
