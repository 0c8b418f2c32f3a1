"""What PSI's annotators say: the balance of classes, their agreement, and one track in detail."""

import polars as pl
import streamlit as st

from drivehouse.dashboards import drill, layout, url
from drivehouse.dashboards.charts import counts
from drivehouse.dashboards.charts.timeline import label_timeline
from drivehouse.dashboards.palette import ORANGE
from drivehouse.dashboards.pictures import Box, show_picture
from drivehouse.dashboards.query import query, rows_of_frame
from drivehouse.dashboards.routes import frame_link
from drivehouse.dashboards.source import Source

_TASKS = ("crossing", "speed", "direction")
_AGREEMENT_STEP_PERCENT = 10


def show(source: Source) -> None:
    datasets = layout.needing(source.datasets(task="crossing"), "the pedestrian labels of PSI")
    with st.sidebar:
        dataset = url.choice("Dataset", "dataset", datasets, resets=["scene", "agent", "frame"])
        task = url.choice("Task", "task", _TASKS, resets=["scene", "agent", "frame"])
    if url.tab(["Balance and agreement", "One track"]) == "One track":
        _track(source, dataset, task)
        return
    votes = query("votes", dataset=dataset, task=task)
    tally = source.rows(votes.counted("split", "vote", "agreement_from"))
    with layout.panels():
        drill.count_panel(
            source,
            "Majority vote by split",
            votes,
            ["split", "vote"],
            lambda rows: counts.stacked_shares(rows, "split", "vote", "tracks' frames"),
            "Each frame of each track counts once. Not labelled: no annotator has set a key frame yet.",
            tally=tally,
        )
        drill.count_panel(
            source,
            "Agreement",
            votes,
            ["agreement_from"],
            lambda rows: counts.histogram(
                rows,
                "agreement_from",
                _AGREEMENT_STEP_PERCENT,
                "Annotators who give the commonest label (%)",
                "Frames of tracks",
            ),
            "An annotator who has not labelled a frame yet counts as not agreeing.",
            tally=tally,
        )


def _track(source: Source, dataset: str, task: str) -> None:
    agents = dict(source.rows(query("tracks", dataset=dataset, task=task)).iter_rows())
    with st.sidebar:
        scene = url.choice(
            "Video", "scene", layout.needing(list(agents), f"labels for {task}"), resets=["agent", "frame"]
        )
        agent = url.choice("Track", "agent", agents[scene], resets=["frame"])
    labels = query("track_labels", dataset=dataset, scene_id=scene, agent=agent, task=task)
    runs = source.rows(labels.then("label_runs"))
    frames = source.rows(labels.counted("frame"))["frame"].to_list()
    frame = url.frame_slider(frames, frames[len(frames) // 2])
    key = {"dataset": dataset, "scene_id": scene, "frame": frame}
    with layout.panels():
        with st.container(border=True, height="stretch"):
            layout.heading("Each annotator's label", labels.then("label_runs"), runs)
            drill.clickable_chart(
                "timeline",
                runs,
                lambda rows: label_timeline(rows, frame),
                lambda run: url.put(frame=run["first_frame"]),
            )
            st.caption("Click a bar to go to the frame at which it starts.")
        with st.container(border=True, height="stretch"):
            own = source.rows(query("frame_boxes", **key)).filter(agent=agent, object_type="pedestrian")
            image = next(iter(source.rows(rows_of_frame("frames", dataset, scene, frame))["image"]), None)
            show_picture(source, dataset, image, [Box(row[2:], ORANGE, agent) for row in own.iter_rows()])
            frame_link("Open the frame", dataset, scene, frame)
    reasons = runs.filter(pl.lit(frame).is_between("first_frame", "last_frame"))
    reasons = reasons.select("annotator", "label", pl.col("first_frame").alias("since frame"), "reason")
    layout.heading("Their labels and reasons at this frame", labels.then("label_runs"), reasons)
    layout.table(reasons, height="content", column_config={"reason": st.column_config.TextColumn(width="large")})
