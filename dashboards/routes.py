"""Links between pages, which cannot import one another's Streamlit page objects."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

import streamlit as st

_CLICK_THE_LINK = """(function follow(tries) {
    const link = document.querySelector(".st-key-jump a");
    if (link) link.click(); else if (tries) setTimeout(follow, 20, tries - 1);
})(250);"""


def register(pages: Mapping[str, Any]) -> None:
    st.session_state["pages"] = pages


def page(path: str) -> Any:
    return st.session_state["pages"][path]


def frame_link(label: str, dataset: str, scene_id: str, frame: int) -> None:
    wanted = {"dataset": dataset, "scene": scene_id, "frame": str(frame)}
    st.page_link(page("frame"), label=label, icon=":material/open_in_full:", query_params=wanted)


def go_to_frame(dataset: str, scene_id: str, frame: int) -> None:
    """Has the browser follow a link. st.switch_page would add a second step to its history, and so break Back."""
    with st.container(key="jump"):
        frame_link("Opening the frame…", dataset, scene_id, frame)
        st.html(f"<script>/* {uuid4()} */ {_CLICK_THE_LINK}</script>", unsafe_allow_javascript=True)
