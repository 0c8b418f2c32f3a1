"""Which model is better, and where."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl
import streamlit as st

from drivehouse.dashboards import drill, layout, scoring, url
from drivehouse.dashboards.charts import counts, scores
from drivehouse.dashboards.filters import choose_dataset, choose_filter
from drivehouse.dashboards.palette import colours_of
from drivehouse.dashboards.pictures import show_thumbnails
from drivehouse.dashboards.query import Query
from drivehouse.dashboards.scoring import Contest, Ranked, Ranking
from drivehouse.dashboards.source import Source
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.evaluation.classes import EITHER_SIDE, NO_ANSWER
from drivehouse.queries.evaluation.scoring import Rules
from drivehouse.queries.labels import CROSSING_TRUTHS, TASK_LABELS
from drivehouse.queries.metrics import SHARE
from drivehouse.queries.report import SYNTHETIC_NOTE, Report

_SLICES = ("maneuver", "speed", "difficulty", "town", "country", "hazard_category")
_MOST_SLICES = 30
_WORST = 100


@dataclass(frozen=True)
class _View:
    source: Source
    contest: Contest
    ranking: Ranking
    figure: Ranked
    models: list[str]
    colours: Mapping[str, str]

    @property
    def title(self) -> str:
        return f"{self.figure.name} ({'0 to 1' if self.figure.unit == SHARE else self.figure.unit})"

    def shown(self, rows: pl.DataFrame) -> pl.DataFrame:
        return scoring.rows_of(self.ranking, rows)

    def with_interval(self, rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
        name = self.figure.name
        figures = {"value": name, "low": f"{name}_low", "high": f"{name}_high"}
        return rows.select(
            "model", *columns, "frames", **{new: pl.col(old).cast(pl.Float64) for new, old in figures.items()}
        )

    def items(self, model: str | None = None, contest: Contest | None = None) -> Query:
        return scoring.scored_items(self.source, contest or self.contest, self.ranking, model)


def show(source: Source) -> None:
    contest = _choose_contest(source)
    sections = {
        "Leaderboard": _leaderboard,
        **({"Horizon": _horizon} if contest.rules.task == "trajectory" else {}),
        "Slices": _slices,
        "A against B": _comparison,
        **({"Confusion": _confusion} if contest.rules.task in TASK_LABELS else {}),
        "Worst frames": _worst,
    }
    section = sections[url.tab(list(sections))]
    report = scoring.report(source, contest)
    rankings = [Ranking(row["split"], row.get("variant") or row.get("truth")) for row in report.rows]
    with st.container(horizontal=True, width=500):
        board = _one_of("Variant or truth", "board", [each.board for each in rankings], ["within"])
        split = _one_of("Ranked within split", "within", [each.split for each in rankings if each.board == board])
    ranking = Ranking(split, board)
    models = [row["model"] for row, own in zip(report.rows, rankings, strict=True) if own == ranking]
    colours = colours_of(submission.model for submission in source.snapshot.submissions)
    view = _View(source, contest, ranking, scoring.ranked_by(source, contest), models, colours)
    notes = (section(view) or report).notes
    st.markdown("**How to read this**")
    layout.notes(note for note in notes if note != SYNTHETIC_NOTE)


def _one_of(label: str, name: str, values: Sequence[str | None], resets: Sequence[str] = ()) -> str | None:
    by_title = {value or "none": value for value in values}
    return by_title[url.choice(label, name, list(by_title), resets=resets)] if len(by_title) > 1 else values[0]


def _choose_contest(source: Source) -> Contest:
    snapshot = source.snapshot
    methods = {(each.dataset, each.fields.get("method", each.model)) for each in snapshot.submissions}
    entrants = Counter(dataset for dataset, _ in methods)
    datasets = sorted(source.datasets(), key=lambda name: (-entrants[name], len(snapshot.dataset(name).facts.tasks)))
    of_task = ["truth", "horizon", "k", "board", "within", "model", "a", "b"]
    dataset = choose_dataset(datasets, ["task", "by", *of_task])
    submitted = {each.task for each in snapshot.submissions if each.dataset == dataset}
    tasks = sorted(snapshot.dataset(dataset).facts.tasks, key=lambda task: task not in submitted)
    truth = horizon_s = k = None
    with st.sidebar:
        task = url.choice("Task", "task", tasks, resets=of_task)
        if task == "crossing":
            truth = url.optional_choice("Truth", "truth", CROSSING_TRUTHS, "each model's own", resets=["board"])
    frames = choose_filter(source, dataset)
    with st.sidebar:
        if task == "trajectory":
            nominal = f"{snapshot.dataset(dataset).facts.horizon_s or 0:g}, the nominal one"
            horizon_s = url.number("Horizon (s)", "horizon", 0.1, 600, 0.5, nominal)
            k = url.number("Most probable modes (k)", "k", 1, 1000, 1, "all")
        common = url.switch("Only frames that all answered", "common")
    return Contest(frames, Rules(task, truth, (horizon_s,) if horizon_s else (), int(k) if k else None, common))


def _leaderboard(view: _View) -> None:
    report, order = scoring.report(view.source, view.contest), view.figure.worst_first()
    rows = view.shown(report.pl()).drop("dataset", "task", "variant", "truth", strict=False)

    def behind(pick: drill.Pick) -> Query:
        return view.items(pick["model"])

    with st.container(border=True):
        layout.heading("Leaderboard", view.items(), rows, view.contest.command("leaderboard"))
        drill.summary_table(view.source, "Ranks", rows, ["model"], behind, order=order, height="content")
        drill.chart(
            view.source,
            "Leaderboard",
            view.with_interval(rows),
            lambda rows: scores.intervals(rows, "model", f"{view.title}, with its 95% interval", view.colours),
            ["model"],
            behind,
            order,
        )
        st.caption("Click a model to list its frames, the worst first.")
    titles = {"by_category": "By hazard category", "plan_change": "How plans change when the hazard is inserted"}
    for name in sorted(titles.keys() & report.sections.keys()):
        section = view.shown(report.pl(name))
        layout.heading(titles[name], None, section, view.contest.command("leaderboard", "--show", name))
        layout.table(section.drop("dataset"))


def _horizon(view: _View) -> None:
    contest = scoring.at_several_horizons(view.source, view.contest)
    rows = view.shown(scoring.report(view.source, contest).pl())
    with st.container(border=True):
        layout.heading("Error against horizon", view.items(), rows, contest.command("leaderboard"))
        drill.chart(
            view.source,
            "Horizon",
            view.with_interval(rows, "horizon_s"),
            lambda rows: scores.against_horizon(rows, f"{view.title}, with its 95% interval", view.colours),
            ["model", "horizon_s"],
            lambda pick: view.items(pick["model"], contest.at(pick["horizon_s"])),
            view.figure.worst_first(),
        )
        st.caption("Each point is the leaderboard's figure at that horizon. Click one to list its frames.")


def _slices(view: _View) -> None:
    dataset = view.source.snapshot.dataset(view.contest.dataset)
    own_fields = [name for name, kind in dataset.facts.fields.items() if kind != "DOUBLE"]
    if dataset.rows("candidates") and view.contest.rules.task == "trajectory":
        own_fields.append("lane")
    usual = sorted(_SLICES, key=lambda name: name == "maneuver" and not dataset.rows("trajectories"))
    with st.container(width=240):
        contest = replace(view.contest, by=url.choice("Slice by", "by", list(dict.fromkeys([*usual, *own_fields]))))
    rows = view.shown(scoring.report(view.source, contest).pl())
    rows = rows.rename({} if "slice" in rows.columns else {str(contest.by_sql): "slice"})
    rows = rows.with_columns(pl.col("slice").cast(pl.String).fill_null("none")).sort(
        "frames", "slice", descending=[True, False], maintain_order=True
    )
    largest = rows["slice"].unique(maintain_order=True).to_list()
    with st.container(border=True):
        layout.heading("Slices", view.items(None, contest), rows, contest.command("leaderboard"))
        drill.chart(
            view.source,
            "Slices",
            view.with_interval(rows, "slice").filter(pl.col("slice").is_in(largest[:_MOST_SLICES])),
            lambda rows: scores.intervals(rows, "slice", f"{view.title}, with its 95% interval", view.colours),
            ["model", "slice"],
            lambda pick: view.items(pick["model"], contest).picked({"slice": pick["slice"]}),
            view.figure.worst_first(),
        )
        st.caption(
            f"The largest {min(len(largest), _MOST_SLICES)} of {len(largest):,} slices. Click a bar to list its frames."
        )


def _comparison(view: _View) -> Report:
    if len(view.models) < 2:
        raise DrivehouseError("A comparison needs two models. Add one with: drivehouse submit FILE")
    with st.container(horizontal=True, width=560):
        a = url.choice("Model A", "a", view.models, resets=["b"])
        b = url.choice("Model B", "b", [model for model in view.models if model != a])
    source, contest, title = view.source, view.contest, view.title
    report, command = scoring.report(source, contest, (a, b)), contest.command("compare", a, b)
    if (found := next(view.shown(report.pl()).iter_rows(named=True), None)) is None:
        raise DrivehouseError(f"Neither {a} nor {b} answered in this split.")
    interval = "none" if found["low"] is None else f"{found['low']:+.3f} to {found['high']:+.3f}"
    layout.notice(f"Over {found['frames']:,} frames: {found['verdict']}.", "balance")
    layout.figures(
        {
            f"A: {title}": f"{found['value_a']:.3f}",
            f"B: {title}": f"{found['value_b']:.3f}",
            "A minus B": f"{found['difference']:+.3f}",
            "95% interval": interval,
            "Frames that A wins": f"{found['win_rate']:.1%}",
            "Ties": f"{found['tie_rate']:.1%}",
            "Frames that B wins": f"{max(0, 1 - found['win_rate'] - found['tie_rate']):.1%}",
        }
    )
    is_error, order = view.figure.less_is_better, view.figure.worst_first("difference")
    pairs = scoring.paired_items(source, contest, view.ranking, a, b)
    with layout.panels():
        with st.container(border=True, height="stretch"):
            slices = view.shown(report.pl("slices"))
            layout.heading("Slices with the largest differences", pairs, slices, f"{command} --show slices")
            if len(slices):
                ahead = pl.when((pl.col("difference") < 0) == is_error).then(pl.lit(a)).otherwise(pl.lit(b))
                slices = slices.drop("dataset").with_columns(slice=pl.format("{}: {}", "column", "value"), ahead=ahead)
            drill.chart(
                source,
                "Differences",
                slices,
                lambda rows: scores.differences(rows, f"{title} of A minus that of B", view.colours),
                ["column", "value"],
                lambda pick: scoring.paired_items(
                    source, replace(contest, by=pick["column"]), view.ranking, a, b
                ).picked({"slice": pick["value"]}),
                order,
            )
        with st.container(border=True, height="stretch"):
            worst = pairs.first(_WORST, order)
            layout.heading("Where A does worst against B", worst, source.rows(worst))
            drill.frames_table("regressions", source.rows(worst))
    return report


def _confusion(view: _View) -> None:
    order = [*TASK_LABELS[str(view.contest.rules.task)], EITHER_SIDE, NO_ANSWER]
    with st.container(width=240):
        model = url.choice("Model", "model", view.models)
    items = view.items(model)
    answered = f"SELECT * REPLACE (coalesce(answer, $none) AS answer) FROM {items.name}"
    with st.container(width=720):
        drill.count_panel(
            view.source,
            "Confusion matrix",
            items.then("answered", answered, none=NO_ANSWER),
            ["expected", "answer"],
            lambda rows: counts.matrix(rows, "expected", "answer", ("Truth", "The model's answer"), order),
            "Each cell counts items. Click one to list them.",
        )


def _worst(view: _View) -> None:
    with st.container(width=240):
        model = url.choice("Model", "model", view.models)
    worst = view.items(model).first(_WORST, view.figure.worst_first())
    rows = view.source.rows(worst).drop("model", "slice")
    show_thumbnails(view.source, rows)
    layout.heading(f"Its worst {len(rows)} frames", worst, rows)
    drill.frames_table("worst", rows)
    st.caption("Click a row to open its frame.")
