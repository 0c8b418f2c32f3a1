"""Charts of a report's figures with their 95% intervals."""

from collections.abc import Mapping

import altair as alt
import polars as pl

from drivehouse.dashboards.charts.common import MARK, Chart, colour, names_axis, outlined_rule, sized, tall, tooltips
from drivehouse.dashboards.palette import BLUE, CLASSES, GREY


def intervals(rows: pl.DataFrame, category: str, title: str) -> Chart:
    """Bars of `value`, with whiskers from `low` to `high`, for each model within each category."""
    is_grouped = category != "model"
    # Where the axis names the models, colour only tells baselines from the others.
    colours = None if is_grouped else {name: GREY if name in CLASSES else BLUE for name in rows["model"]}
    order = rows[category].unique(maintain_order=True).to_list()
    base = alt.Chart(rows).encode(
        alt.Y(f"{category}:N", sort=order, title=None, axis=names_axis(order)), tooltip=tooltips(rows)
    )
    base = base.encode(yOffset="model:N") if is_grouped else base
    # Within a group, only a bar of a fixed thickness is centred on its whisker.
    marks = base.mark_bar(cursor="pointer", opacity=0.85, height=11 if is_grouped else alt.Undefined).encode(
        alt.X("value:Q", title=title, axis=alt.Axis(tickCount=8)), colour(rows, "model", colours, legend=is_grouped)
    )
    chart = marks + outlined_rule(base.encode(x="low:Q", x2="high:Q"))
    if is_grouped:
        return sized(chart, (16 * rows["model"].n_unique() + 12) * len(order) + 130)
    return tall(chart, len(rows), 110)


def curves(rows: pl.DataFrame, along: str, titles: tuple[str, str], series: str = "model") -> Chart:
    """A line of `value` for each series, in a band from `low` to `high`. A row with no `along` is a level line."""
    places = sorted(set(rows[along].drop_nulls()))
    ticks = alt.Axis(format=",~f", values=places) if len(places) <= 12 else alt.Axis(format=",~f", tickCount=8)
    shade, value = colour(rows, series), alt.Y("value:Q", title=titles[1])
    placed = rows.filter(pl.col(along).is_not_null())
    base = alt.Chart(placed).encode(
        alt.X(f"{along}:Q", title=titles[0], axis=ticks, scale=alt.Scale(zero=False, padding=12, nice=False)), shade
    )
    size = 110 if len(places) <= 12 else 36
    points = base.mark_circle(size=size, opacity=1, cursor="pointer").encode(value, tooltip=tooltips(rows))
    # Only the points name a row: a click on a line would stand for its first point.
    behind = base.properties(data=placed.drop(MARK, strict=False))
    band = behind.mark_area(opacity=0.15).encode(y="low:Q", y2="high:Q")
    levels = alt.Chart(rows.filter(pl.col(along).is_null()).select(series, "value")).mark_rule(strokeDash=[5, 4])
    return sized(band + behind.mark_line().encode(value) + levels.encode(value, shade) + points, 460)


def differences(rows: pl.DataFrame, title: str, colours: Mapping[str, str]) -> Chart:
    """A minus B in each slice, in the colour of the model that is `ahead`."""
    base = alt.Chart(rows).encode(
        alt.Y("slice:N", sort=None, title=None, axis=names_axis(rows["slice"])), tooltip=tooltips(rows)
    )
    marks = base.mark_bar(cursor="pointer", opacity=0.85).encode(
        alt.X("difference:Q", title=title), colour(rows, "ahead", colours)
    )
    whiskers = outlined_rule(base.encode(x="low:Q", x2="high:Q"))
    return tall(marks + whiskers, len(rows), 130)
