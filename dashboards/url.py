"""Widgets whose value lives in the URL, so that a view can be shared and the Back button works.

Streamlit's own binding drops a value that it does not know. A shared link would then quietly show other data.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from drivehouse.queries.errors import DrivehouseError, unknown_name


def put(**values: object) -> None:
    """Set parameters of the URL as one step of the browser's history. None removes one."""
    merged = st.query_params.to_dict() | values
    st.query_params.from_dict({name: str(value) for name, value in merged.items() if value not in (None, "")})


def _bound(name: str, value: object, default: object, resets: Sequence[str] = ()) -> dict[str, Any]:
    """A widget's key and callback. `resets` are the parameters that mean nothing once this one changes."""
    key = f"url_{name}"
    # Even if unchanged: only an assignment reaches the browser, where another page's widget starts at its default.
    st.session_state[key] = value

    def write() -> None:
        new = st.session_state[key]
        put(**dict.fromkeys(resets), **{name: None if new == default else new})

    return {"key": key, "on_change": write}


def choice(
    label: str, name: str, options: Sequence[str], *, resets: Sequence[str] = (), titled: Callable[[str], str] = str
) -> str:
    """One of the options, by default the first. Another value in the URL is an error, shown beneath the widget."""
    value = st.query_params.get(name, options[0])
    known = value if value in options else None
    st.selectbox(label, options, None if known is None else 0, titled, **_bound(name, known, None, resets))
    if known is None:
        raise unknown_name(f"{label.lower()} here", value, options)
    return value


def optional_choice(
    label: str, name: str, options: Sequence[str], placeholder: str = "all", *, resets: Sequence[str] = ()
) -> str | None:
    value = st.query_params.get(name) or None
    listed = [*options, value] if value and value not in options else options
    if listed:
        st.selectbox(label, listed, None, placeholder=placeholder, **_bound(name, value, None, resets))
    if listed is not options:
        raise unknown_name(f"{label.lower()} here", str(value), options)
    return value


def text(label: str, name: str, placeholder: str = "", hint: str | None = None, resets: Sequence[str] = ()) -> str:
    value = st.query_params.get(name, "")
    st.text_input(label, placeholder=placeholder, help=hint, **_bound(name, value, "", resets))
    return value.strip()


def switch(label: str, name: str, hint: str | None = None) -> bool:
    value = st.query_params.get(name, "").lower() in ("true", "1")
    st.toggle(label, help=hint, **_bound(name, value, False))
    return value


def _number(name: str, low: float, high: float) -> float | None:
    if name not in st.query_params:
        return None
    try:
        value = float(st.query_params[name])
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise DrivehouseError(f"{name} in the URL must be a number from {low:g} to {high:g}.")
    return value


def slider(label: str, name: str, default: float, high: float, step: float) -> float:
    value = default if (stated := _number(name, 0, high)) is None else stated
    st.slider(label, 0.0, float(high), step=step, format="%g", **_bound(name, float(value), default))
    return float(value)


def number(label: str, name: str, low: float, high: float, step: float, placeholder: str) -> float | None:
    """Whole numbers if `step` is an int; None where the field is empty."""
    kind: Any = type(step)
    value = None if (stated := _number(name, low, high)) is None else kind(stated)
    st.number_input(label, kind(low), kind(high), None, step, placeholder=placeholder, **_bound(name, value, None))
    return value


def frame_slider(frames: Sequence[int], default: int) -> int:
    stated = st.query_params.get("frame", str(default))
    value = next((frame for frame in frames if str(frame) == stated), None)
    if value is None:
        raise DrivehouseError(f"There is no frame {stated} here. The frames go from {frames[0]} to {frames[-1]}.")
    if len(frames) > 1:
        st.select_slider("Frame", frames, **_bound("frame", value, None))
    return value


def tab(labels: Sequence[str]) -> str:
    """The open one of several sections. The caller computes only that one."""
    value = stated if (stated := st.query_params.get("tab", "")) in labels else labels[0]
    st.segmented_control(
        "Section", labels, required=True, label_visibility="collapsed", **_bound("tab", value, labels[0])
    )
    return value


def page_number(pages: int) -> int:
    value = min(pages, int(_number("page", 1, 1e9) or 1))
    st.pagination(pages, **_bound("page", value, 1))
    return value
