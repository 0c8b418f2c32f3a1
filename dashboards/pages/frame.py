"""Everything known about one frame."""

import json
from typing import Any

import polars as pl
import streamlit as st

from drivehouse.dashboards import layout, url
from drivehouse.dashboards.charts.places import frame_from_above
from drivehouse.dashboards.palette import BLUE, CLASSES, DARK_GREY, ORANGE, SKY, YELLOW, colours_of
from drivehouse.dashboards.pictures import Box, show_picture
from drivehouse.dashboards.query import FRAME_KEY, Query, query, rows_of_frame
from drivehouse.dashboards.source import Source
from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.results import json_value
from drivehouse.warehouse.store.snapshot import Dataset

_OFFERED_SCENES = 300
_TABLES = {
    "candidates": "Lane-change candidates",
    "bypasses": "Bypass",
    "hazards": "Inserted hazard",
    "intents": "Labels",
    "questions": "Questions",
    "answers": "Models' answers",
    "boxes": "Boxes",
}
Key = dict[str, Any]


def show(source: Source) -> None:
    key = _choose_frame(source)
    dataset, sample = source.snapshot.dataset(key["dataset"]), query("frame_sample", **key)
    facts = source.rows(sample).row(0, named=True)
    expert = {"dataset": dataset.name, "image": facts["image"]}
    if lenders := source.lenders(dataset.name):
        expert = next(source.rows(query("frame_expert", lenders=lenders, **key)).iter_rows(named=True), expert)
    speed = None if facts["speed"] is None else f"{facts['speed']:.1f} m/s"
    summary = [
        expert.get("objective") or facts["objective"],
        facts["hazard"],
        facts["maneuver"],
        speed,
        facts["difficulty"],
        facts["split"],
    ]
    st.text(" · ".join(filter(None, summary)))
    tasks = {each.task for each in source.snapshot.submissions if each.dataset == dataset.name}
    paths = query("frame_paths", expert_dataset=expert["dataset"], **key)
    with layout.panels():
        with st.container(border=True, height="stretch"):
            if dataset.facts.borrows_from and expert["dataset"] == dataset.name:
                lender = dataset.facts.borrows_from
                st.text(f"This frame's image and the expert's path are in {lender}. Ingest its route to see them.")
            else:
                _images(source, key, expert, facts)
            if "trajectory" in tasks:
                errors = query("frame_errors", horizon_s=dataset.facts.horizon_s, **key)
                _section(source, "Errors of the predictions", errors)
        if (dataset.rows("trajectories") or dataset.rows("candidates")) and len(source.rows(paths)):
            with st.container(border=True, height="stretch"):
                _from_above(source, dataset, paths)
    for table, title in _TABLES.items():
        if dataset.rows(table) or (table == "answers" and tasks - {"trajectory"}):
            _section(source, title, rows_of_frame(table, **key))
    fields = _fields(facts)
    layout.heading("All fields", sample, fields)
    layout.table(fields, height="content")


def _choose_frame(source: Source) -> Key:
    with st.sidebar:
        dataset = url.choice("Dataset", "dataset", source.datasets(), resets=["scene", "frame", "find"])
        search = url.text("Find a scene", "find", "part of its id", resets=["scene", "frame"])
        wanted = {"dataset": dataset, "search": search, "lenders": source.lenders(dataset), "scenes": _OFFERED_SCENES}
        scenes = source.rows(query("scene_search", **wanted))["scene_id"]
        offered = list(dict.fromkeys(filter(None, [*scenes, st.query_params.get("scene")])))
        if not offered:
            raise DrivehouseError(f"No scene of {dataset} has '{search}' in its id.")
        scene = url.choice("Scene", "scene", offered, resets=["frame"])
        if len(scenes) == _OFFERED_SCENES:
            st.caption(f"The first {_OFFERED_SCENES} scenes are offered. Search for the others.")
    frames = source.rows(query("scene_frames", dataset=dataset, scene_id=scene))["frame"].to_list()
    if not frames:
        raise DrivehouseError(f"{dataset} has no frames of a scene named '{scene}'.")
    with st.sidebar:
        frame = url.frame_slider(frames, frames[len(frames) // 2])
        position = frames.index(frame)
        with st.container(horizontal=True):
            for label, to in (("Previous", position - 1), ("Next", position + 1)):
                there = frames[to] if 0 <= to < len(frames) else None
                st.button(label, on_click=url.put, kwargs={"frame": there}, disabled=there is None, width="stretch")
    st.text(f"{scene}, frame {frame}")
    return {"dataset": dataset, "scene_id": scene, "frame": frame}


def _images(source: Source, key: Key, expert: Key, facts: Key) -> None:
    dataset, boxes = source.snapshot.dataset(key["dataset"]), []
    if dataset.rows("boxes"):
        for agent, kind, *corners in source.rows(query("frame_boxes", **key)).iter_rows():
            boxes.append(Box(corners, ORANGE, agent) if kind == "pedestrian" else Box(corners, SKY, kind))
    show_picture(source, expert["dataset"], expert["image"], boxes)
    if facts["hazard"] is not None:
        edit = source.rows(rows_of_frame("hazards", **key)).row(0, named=True)
        mask = [Box(edit["mask_box"], CLASSES[facts["hazard_category"]])] if edit["mask_box"] else []
        show_picture(source, dataset.name, edit["edited_image"], mask)
        st.caption("The original, and beneath it the edit with its mask.")


def _from_above(source: Source, dataset: Dataset, paths: Query) -> None:
    rows = source.rows(paths)
    layout.heading("From above", paths, rows)
    colours = colours_of(submission.model for submission in source.snapshot.submissions)
    task = dataset.facts.tasks.get("trajectory")
    if task and task.variants:
        # Each model has a path per variant here, and the candidates have taken green and purple.
        colours = colours_of(rows["path"], (BLUE, ORANGE, SKY, YELLOW, DARK_GREY))
    layout.show_chart(frame_from_above(rows, {**colours_of(rows["path"]), **colours}))
    whose = " Past and future are the expert's." if source.lenders(dataset.name) else ""
    st.caption(f"Less probable modes are dashed.{whose} Drag to pan, and scroll with Shift to zoom.")
    if dataset.rows("hazards"):
        layout.notes(filter(None, [dataset.facts.cautions.get("trajectory")]))


def _section(source: Source, title: str, rows_query: Query) -> None:
    rows = source.rows(rows_query)
    if len(rows):
        layout.heading(title, rows_query, rows)
        shown = [
            column
            for column in rows.drop(FRAME_KEY, strict=False)
            if column.name == "label" or (column.null_count() < len(rows) and column.dtype != pl.Struct)
        ]
        layout.table(pl.DataFrame(shown), height="content" if len(rows) < 12 else 400)


def _fields(facts: Key) -> pl.DataFrame:
    extra = {f"extra.{name}": value for name, value in json.loads(facts["extra"] or "{}").items()}
    stated = {name: value for name, value in (facts | extra).items() if value is not None and name != "extra"}
    texts = [value if isinstance(value, str) else json.dumps(json_value(value)) for value in stated.values()]
    return pl.DataFrame({"field": list(stated), "value": texts})
