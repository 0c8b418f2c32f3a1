"""What all charts share."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, cast

import altair as alt
import polars as pl

from drivehouse.dashboards.palette import CLASSES, NULL, colours_of
from drivehouse.dashboards.wording import shortened

Chart = alt.Chart | alt.LayerChart
MARK = "mark"  # The column by which a click names its row.
ROW_PX = 24
COUNT_AXIS: Any = alt.Axis(format=",d", tickMinStep=1, tickCount=4)
_LONGEST_LABEL = 34


def label_expression(names: Iterable[object]) -> str:
    """Vega's expression for a label that keeps the end of a long name."""
    cut = {name: short for name, short in shortened(map(str, names), _LONGEST_LABEL).items() if short != name}
    position = f"indexof({json.dumps(list(cut))}, datum.value)"
    return (
        f"datum.value === null ? 'none' : {position} < 0 ? datum.label : {json.dumps(list(cut.values()))}[{position}]"
    )


def names_axis(names: Iterable[object], *, may_skip: bool = False) -> alt.Axis:
    return alt.Axis(labelLimit=0, labelOverlap=may_skip, labelExpr=label_expression(names))


def colour(rows: pl.DataFrame, column: str, colours: Mapping[str, str] | None = None, legend: bool = True) -> alt.Color:
    """Without `colours`, they are dealt among the values of this chart."""
    present = set(rows[column].drop_nulls())
    ordered = [*(name for name in CLASSES if name in present), *sorted(present - set(CLASSES))]
    known: dict[Any, str] = {name: value for name, value in (colours or colours_of(ordered)).items() if name in present}
    known |= {None: NULL} if rows[column].has_nulls() else {}
    longest = min(_LONGEST_LABEL, max((len(str(name)) for name in known), default=0))
    key = alt.Legend(
        title=None,
        orient="bottom",
        columns=min(5, max(2, 55 // (longest + 2))),
        labelLimit=0,
        labelExpr=label_expression(known),
        symbolOpacity=1,
    )
    scale = alt.Scale(domain=list(known), range=list(known.values()))
    return alt.Color(f"{column}:N", scale=scale, legend=key if legend else None)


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
