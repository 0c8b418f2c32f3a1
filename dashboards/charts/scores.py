"""Charts of a report's figures with their 95% intervals."""

from collections.abc import Mapping

import altair as alt
import polars as pl

from drivehouse.dashboards.charts.common import MARK, WIDE_LABELS, Chart, colour, outlined_rule, sized, tall, tooltips


def intervals(rows: pl.DataFrame, category: str, title: str, colours: Mapping[str, str]) -> Chart:
    """Bars of `value`, with whiskers from `low` to `high`, for each model within each category."""
    is_grouped = category != "model"
    order = rows[category].unique(maintain_order=True).to_list()
    base = alt.Chart(rows).encode(
        alt.Y(f"{category}:N", sort=order, title=None, axis=WIDE_LABELS), tooltip=tooltips(rows)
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


def against_horizon(rows: pl.DataFrame, title: str, colours: Mapping[str, str]) -> Chart:
    horizons = sorted(set(rows["horizon_s"]))
    base = alt.Chart(rows).encode(
        alt.X(
            "horizon_s:Q",
            title="Horizon (s)",
            axis=alt.Axis(values=horizons, format="~f"),
            scale=alt.Scale(zero=False, padding=12),
        ),
        colour(rows, "model", colours),
    )
    value = alt.Y("value:Q", title=title)
    points = base.mark_circle(size=110, opacity=1, cursor="pointer").encode(value, tooltip=tooltips(rows))
    # Only the points name a row: a click on a line would stand for its first point.
    behind = base.properties(data=rows.drop(MARK, strict=False))
    band = behind.mark_area(opacity=0.15).encode(y="low:Q", y2="high:Q")
    return sized(band + behind.mark_line().encode(value) + points, 460)


def differences(rows: pl.DataFrame, title: str, colours: Mapping[str, str]) -> Chart:
    """A minus B in each slice, in the colour of the model that is `ahead`."""
    base = alt.Chart(rows).encode(alt.Y("slice:N", sort=None, title=None, axis=WIDE_LABELS), tooltip=tooltips(rows))
    marks = base.mark_bar(cursor="pointer", opacity=0.85).encode(
        alt.X("difference:Q", title=title), colour(rows, "ahead", colours)
    )
    whiskers = outlined_rule(base.encode(x="low:Q", x2="high:Q"))
    return tall(marks + whiskers, len(rows), 130)
