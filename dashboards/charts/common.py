"""What all charts share."""

from collections.abc import Mapping
from typing import Any, cast

import altair as alt
import polars as pl

from drivehouse.dashboards.palette import colours_of

Chart = alt.Chart | alt.LayerChart
MARK = "mark"  # The column by which a click names its row.
ROW_PX = 24
COUNT_AXIS: Any = alt.Axis(format=",d", tickMinStep=1, tickCount=4)
WIDE_LABELS: Any = alt.Axis(labelLimit=280, labelOverlap=False)


def colour(rows: pl.DataFrame, column: str, colours: Mapping[str, str] | None = None, legend: bool = True) -> alt.Color:
    present = set(rows[column].drop_nulls())
    known = {name: value for name, value in (colours or colours_of(present)).items() if name in present}
    columns = min(5, max(2, 64 // (max(map(len, known), default=0) + 2)))
    return alt.Color(
        f"{column}:N",
        scale=alt.Scale(domain=list(known), range=list(known.values())),
        legend=alt.Legend(title=None, orient="bottom", columns=columns, labelLimit=260, symbolOpacity=1)
        if legend
        else None,
    )


def tooltips(rows: pl.DataFrame) -> list[alt.Tooltip]:
    return [
        alt.Tooltip(f"{name}:Q", format=".1%" if name == "share" else "d" if name == "frame" else ",.3~f")
        if kind.is_numeric()
        else alt.Tooltip(f"{name}:N")
        for name, kind in rows.schema.items()
        if name != MARK and not kind.is_nested()
    ]


def outlined_rule(base: alt.Chart) -> alt.LayerChart:
    """Dark on white, so that it shows on any bar and in either theme."""
    return cast(
        alt.LayerChart, base.mark_rule(color="white", strokeWidth=4) + base.mark_rule(color="#222", strokeWidth=2)
    )


def with_share(rows: pl.DataFrame, within: str | None) -> pl.DataFrame:
    total = pl.sum("n").over(within) if within else pl.sum("n")
    return rows.with_columns(share=pl.col("n") / total)


def sized(chart: Any, height_px: int) -> Chart:
    """The height includes the axes and the legend."""
    return cast(Chart, chart.properties(height=height_px))


def tall(chart: Any, rows: int, extra_px: int = 70) -> Chart:
    return sized(chart, ROW_PX * rows + extra_px)
