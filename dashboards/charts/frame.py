"""One frame from above: its paths and, on a drive, the map and the boxes at one moment."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import polars as pl

from drivehouse.dashboards.charts.common import Chart, colour
from drivehouse.dashboards.charts.places import Window, points_of, road_axes, window_around, with_ego
from drivehouse.dashboards.drive import Drive
from drivehouse.dashboards.palette import GREY, ORANGE

_LEAST_DRIVE_SIDE_M = 44.0
# Greys with little opacity suit a light and a dark page.
_MAP_STYLES: dict[str, dict[str, Any]] = {
    "drivable_area": {"fill": GREY, "fillOpacity": 0.2, "strokeOpacity": 0},
    "lane": {"stroke": GREY, "strokeOpacity": 0.45, "strokeWidth": 0.6},
    "crossing": {"fill": GREY, "fillOpacity": 0.3, "strokeOpacity": 0},
}


def frame_from_above(paths: pl.DataFrame, colours: Mapping[str, str], drive: Drive | None = None) -> Chart:
    """`paths` has one row each, drawn with a dot at every point in time. Modes after the first are dashed."""
    # A drive's past may be as long as its future, and would leave the boxes too small to see.
    ahead = paths.filter(pl.col("path") != "past")
    window = window_around([ahead], least_side_m=_LEAST_DRIVE_SIDE_M) if drive else window_around([paths])
    axes, shade = road_axes(window, "x", "y"), colour(paths, "path", colours)
    base = points_of(paths.with_row_index("line")).encode(*axes, shade)
    lines = base.mark_line(clip=True).encode(
        order="t:Q",
        detail="line:N",
        strokeDash=alt.when(alt.datum.mode_rank > 1).then(alt.value([4, 3])).otherwise(alt.value([1, 0])),
        strokeWidth=alt.when(alt.datum.path == "future").then(alt.value(4)).otherwise(alt.value(1.8)),
    )
    point = [
        alt.Tooltip(f"{name}:Q", title=f"{name} ({unit})", format=".2f")
        for name, unit in zip("txy", "smm", strict=True)
    ]
    dots = base.mark_circle(size=8 if drive else 20, clip=True).encode(
        opacity=alt.when(alt.datum.mode_rank > 1).then(alt.value(0)).otherwise(alt.value(1)),
        tooltip=["path:N", "mode_rank:Q", alt.Tooltip("probability:Q", format=".3f"), *point],
    )
    lines = lines.add_params(alt.selection_interval("zoom", bind="scales", zoom="wheel![event.shiftKey]"))
    if drive is None:
        return with_ego(lines, dots)
    ground = [_outlines(drive.map.filter(kind=kind), window, **style) for kind, style in _MAP_STYLES.items()]
    is_on_foot = pl.col("object_class").is_in(["pedestrian", "rider", "animal"])
    agents = [
        _outlines(drive.agents.filter(kept), window, fill=fill, stroke=fill, fillOpacity=0.6, strokeWidth=1).encode(
            tooltip=["object_type:N", "agent:N"]
        )
        for kept, fill in ((~is_on_foot, GREY), (is_on_foot, ORANGE))
    ]
    subjects = _outlines(drive.subjects, window, strokeWidth=2).encode(shade)
    marks = alt.Chart(drive.mishaps).mark_point(shape="cross", angle=45, size=150, filled=True, opacity=1, clip=True)
    marks = marks.encode(
        *axes, shade, stroke=alt.value("black"), tooltip=["path:N", "mode_rank:Q", "mishap:N", point[0]]
    )
    return with_ego(*ground, *agents, lines, dots, subjects, marks)


def _outlines(shapes: pl.DataFrame, window: Window, **style: Any) -> alt.Chart:
    """One closed line for each row's lists x and y."""
    corners = shapes.with_row_index("shape").explode("x", "y", empty_as_null=False).with_row_index("corner")
    outlines: alt.Chart = alt.Chart(corners).mark_line(interpolate="linear-closed", clip=True, **style)
    return outlines.encode(*road_axes(window, "x", "y"), order="corner:Q", detail="shape:N")
