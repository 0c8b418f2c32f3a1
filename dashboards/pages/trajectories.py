"""Where the ego vehicle goes: from above, by speed and manoeuvre, and by objective."""

from dataclasses import replace

import streamlit as st

from drivehouse.dashboards import drill, layout, url
from drivehouse.dashboards.charts import counts, places
from drivehouse.dashboards.filters import Filter, choose_dataset, choose_filter, filter_choices
from drivehouse.dashboards.query import Query
from drivehouse.dashboards.source import Source

_SAMPLED_PATHS = 250
_LISTED_OBJECTIVES = 1000
_SPEED_STEP_MPS, _LAST_SPEED_MPS = 2.0, 50.0


def show(source: Source) -> None:
    datasets = layout.needing(source.datasets("trajectories"), "a dataset with trajectories")
    # A dataset that has nothing but paths has most to show here.
    dataset = choose_dataset(
        sorted(datasets, key=lambda name: len(source.snapshot.dataset(name).facts.tasks)), ["beside"]
    )
    with st.sidebar:
        other = url.optional_choice(
            "Beside", "beside", [name for name in datasets if name != dataset], "no other dataset"
        )
    chosen = choose_filter(source, dataset, *([other] if other else []))
    section = url.tab(["From above", "Speed and manoeuvre", "Objectives"])
    st.caption(_horizons(source, chosen.datasets))
    if section == "From above":
        _from_above(source, chosen)
    elif section == "Objectives":
        _objectives(source, _kept(chosen))
    else:
        _distributions(source, _kept(chosen), "dataset" if other else "difficulty")


def _kept(chosen: Filter) -> Query:
    return chosen.applied("kept_samples").then("driven").then("kept", "FROM driven")


def _has_difficulty(source: Source, dataset: str) -> bool:
    return bool(filter_choices(source, dataset)["difficulties"])


def _horizons(source: Source, datasets: tuple[str, ...]) -> str:
    seconds = {name: source.snapshot.dataset(name).facts.horizon_s for name in datasets}
    stated = ", ".join(f"`{name}` {f'{value:g} s' if value else 'not stated'}" for name, value in seconds.items())
    warning = " They differ, so ends and manoeuvres do not compare directly." if len({*seconds.values()}) > 1 else ""
    return f"Nominal horizon: {stated}.{warning}"


def _from_above(source: Source, chosen: Filter) -> None:
    is_split = (
        len(chosen.datasets) == 1
        and _has_difficulty(source, chosen.datasets[0])
        and url.switch("Easy beside hard", "apart")
    )
    sides = [("", chosen)]
    if is_split:
        sides = [
            (f", {level}", replace(chosen, difficulty=level))
            for level in ("easy", "hard")
            if chosen.difficulty in (None, level)
        ]
    elif len(chosen.datasets) > 1:
        sides = [(f", `{name}`", replace(chosen, datasets=(name,))) for name in chosen.datasets]
    horizon_s = max(source.snapshot.dataset(name).facts.horizon_s or 0 for name in chosen.datasets)
    cell_m = 4.0 if horizon_s > 3 else 1.0
    cells = [_kept(side).then("end_cells", cell_m=cell_m) for _, side in sides]
    tallies = [source.rows(each.counted("end_x", "end_y")) for each in cells]
    paths = [_kept(side).then("sampled_paths", paths=_SAMPLED_PATHS) for _, side in sides]
    window = places.window_around([*map(source.rows, paths)], tallies, cell_m)
    with layout.panels():
        for (suffix, _), sample, tally in zip(sides, paths, tallies, strict=True):
            with st.container(border=True):
                rows = source.rows(sample)
                layout.heading(f"Future paths{suffix}", sample, rows)
                drill.frames_chart(f"paths{suffix}", rows, lambda rows: places.overlay(rows, "maneuver", window))
                st.caption(
                    f"A fixed random sample of {len(rows):,} of {tally['n'].sum():,} frames. Click a path to open it."
                )
        for (suffix, _), ends, tally in zip(sides, cells, tallies, strict=True):
            with st.container(border=True):
                title, by = f"Where they end{suffix}", ["end_x", "end_y"]
                layout.heading(title, ends.counted(*by), tally)
                drill.chart(source, title, tally, lambda rows: places.density(rows, cell_m, window), by, ends.picked)
                st.caption(f"All {tally['n'].sum():,} frames, in cells of {cell_m:g} m. Click a cell to list them.")


def _distributions(source: Source, kept: Query, group: str) -> None:
    with layout.panels():
        drill.count_panel(
            source,
            "Speed",
            kept.then("speed_bins", step=_SPEED_STEP_MPS, last=_LAST_SPEED_MPS),
            [group, "speed_from"],
            lambda rows: counts.histogram(
                rows,
                "speed_from",
                _SPEED_STEP_MPS,
                "Speed (m/s)",
                "Frames",
                group,
                last=_LAST_SPEED_MPS,
            ),
        )
        drill.count_panel(
            source,
            "Manoeuvre",
            kept,
            [group, "maneuver"],
            lambda rows: (
                counts.shares(rows, "maneuver", group, "frames")
                if rows[group].n_unique() > 1
                else counts.bars(rows, "maneuver", "Frames (count)")
            ),
        )
    st.caption("Click a bar to list its frames. To compare with another dataset, choose one under Beside.")


def _objectives(source: Source, kept: Query) -> None:
    objectives = kept.then("objectives")
    listed = objectives.first(_LISTED_OBJECTIVES, "frames DESC, objective")
    rows = source.rows(listed)
    layout.heading(f"The commonest {len(rows):,} of {source.count(objectives):,} objectives", listed, rows)
    drill.summary_table(source, "Objectives", rows, ["objective"], kept.picked, height=min(600, 36 * len(rows) + 40))
    st.caption("Search them in the sidebar. Click one to list its frames.")
