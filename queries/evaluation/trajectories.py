"""Scoring of predicted paths, by the metrics of the registry."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.evaluation.groups import Group, Tally, number_sql
from drivehouse.queries.evaluation.intervals import Sample
from drivehouse.queries.evaluation.scoring import Figure, PathRequest, Run, Scoring
from drivehouse.queries.metrics import Array, Metric, default_metrics, registry
from drivehouse.queries.sqltext import Row, fetch_rows, fetch_value, given, literal, quote_name, report_sql


def _terms(metric: Metric, group: Group) -> tuple[Group, Array] | None:
    """The frames that have a value, and terms whose mean is the figure. None where the model has no figure."""
    lacks = np.isnan(group.columns[metric.column])
    if lacks.all() or ("probabilities" in metric.needs and (lacks.any() or not group.count("ok"))):
        return None
    group = group.only(~lacks) if lacks.any() else group
    return group, metric.combine(group.columns[metric.column], len(group.scenes[0]))


def _sample(metric: Metric, group: Group) -> Sample | None:
    found = _terms(metric, group)
    return found[0].sample_of_mean(found[1]) if found else None


def _value(metric: Metric, group: Group) -> float | None:
    found = _terms(metric, group)
    return float(found[1].mean()) if found else None


class TrajectoryScoring(Scoring):
    board_name = "variant"
    no_truth_means = "frames whose truth ends before the horizon"
    reads_items_cheaply = True

    @property
    def by_side(self) -> bool:  # type: ignore[override]
        return self.facts.tasks[self.task].truth == "candidates"

    @cached_property
    def horizons_s(self) -> list[float]:
        return [float(each) for each in self.rules.horizons_s or [self.facts.horizon_s or 0]]

    @cached_property
    def _known(self) -> Mapping[str, Metric]:
        return {**registry(), **self.warehouse.saved_metrics(self.rules.metrics)}

    @cached_property
    def metrics(self) -> list[Metric]:
        """Those that were asked for, then the default ones."""
        asked, tables = [self._known[figure.name] for figure in self.figures], self.warehouse.tables(self.name)
        for metric in asked:
            for table in metric.tables - tables:
                raise DrivehouseError(f"{self.name} cannot give {metric.name}: it has no rows in the table {table}.")
        return list(dict.fromkeys([*asked, *default_metrics(tables)]))

    def all_figures(self) -> Iterable[Figure]:
        for each in self._known.values():
            yield Figure(
                each.name, each.unit, each.less_is_better, each.column, each.description, partial(_sample, each)
            )

    def shown_figures(self, rows: Sequence[Row]) -> list[Figure]:
        """With one mode, several default metrics say the same."""
        figures = super().shown_figures(rows)
        if self.rules.metrics or any((row["k"] or 0) > 1 for row in rows):
            return figures
        return [figure for figure in figures if not self._known[figure.name].is_for_modes]

    @cached_property
    def _baselines(self) -> tuple[str, ...]:
        return self.warehouse.path_baselines(self.name)

    def baselines(self) -> tuple[str, ...]:
        return self._baselines

    def plain_sql(self) -> str:
        scored = []
        for horizon_s in self.horizons_s:
            arguments = f"{literal(self.name)}, {horizon_s!r}"
            scored += [f"FROM _frame_scores({arguments}, {literal(self.rules.k)})"]
            scored += [f"FROM _baseline_scores({arguments})"] * bool(self.baselines())
        return given(report_sql("trajectory_items"), scored="\nUNION ALL ".join(scored))

    def scored_sql(self, models: Sequence[str] | None) -> str:
        entered = [(row["model"], row["variant"]) for row in self.submissions]
        variants = list(dict.fromkeys(variant for _, variant in entered)) or [None]
        entered += [(baseline, variant) for baseline in self.baselines() for variant in variants]
        runs = [Run(*run, s) for run in entered for s in self.horizons_s if models is None or run[0] in models]
        frames = self.frames if self.frames.keys and (self.selection.where or self.selection.splits) else None
        scores = self.warehouse.path_scores(self.name, PathRequest(runs, self.metrics, self.rules.k, frames))
        sql = f"SELECT *, '' AS item FROM ({scores})"
        if "edited" in variants:  # An edit that failed has no image to show a model.
            failed = f"FROM hazards WHERE dataset = {literal(self.name)} AND edit_status <> 'ok'"
            sql += f" ANTI JOIN (SELECT scene_id, frame, 'edited' AS board {failed}) USING (scene_id, frame, board)"
        return sql

    def columns(self) -> Mapping[str, str]:
        values = {metric.column: number_sql(quote_name(metric.column)) for metric in self.metrics}
        return values | {"answered_modes": "CASE WHEN status = 'ok' THEN k ELSE 0 END::INTEGER"}

    def measure(self, group: Group) -> Row:
        row: Row = {}
        for figure in self.figures:
            row |= figure.with_interval(figure.sample(group))
        for metric in self.metrics[len(self.figures) :]:
            if (value := _value(metric, group)) is not None:
                row[metric.name] = value
        modes, ok = group.columns["answered_modes"], group.count("ok")
        k = int(modes.sum()) / ok if ok else None
        answered = group if ok == group.items else group.only(modes > 0)
        return {
            **row,
            "k": int(k) if k and k.is_integer() else k,
            **{
                f"{metric.name}_answered": _value(metric, answered)
                for metric in dict.fromkeys([self.metrics[0], default_metrics()[0]])
            },
            **{status: group.count(status) for status in ("missing", "invalid", "too_short")},
            "horizon_s": group.key["horizon_s"],
        }

    def why_nothing(self, without_truth: int, at: str) -> str:
        task = self.facts.tasks[self.task]
        if task.truth_if:
            published = f"SELECT count({quote_name(task.truth_if)}) FROM {quote_name(task.truth)} WHERE dataset = ?"
            if not fetch_value(self.warehouse, published, [self.name]):
                return (
                    f"Nothing to score: the truth of {self.name} is its published class 1, which is in "
                    "cf_lane_change_v2.npz. Put that file beside the others, and ingest the dataset again."
                )
        return super().why_nothing(without_truth, at)

    @property
    def _failures(self) -> str:
        fallback = "the constant-velocity baseline" if self.baselines() else "standing still (there is no past)"
        return f"A frame that a model failed counts as {fallback}"

    def protocol(self) -> list[str]:
        rate = f", with the truth at {self.facts.rate_hz:g} Hz" if self.facts.rate_hz else ""
        modes = f", over the {self.rules.k} most probable modes" if self.rules.k else ""
        return [f"Horizon {', '.join(map(self._horizon_text, self.horizons_s))}{rate}{modes}.", f"{self._failures}."]

    def definitions(self) -> list[str]:
        modes = f"the {self.rules.k} most probable modes" if self.rules.k else "all k modes"
        task = self.facts.tasks[self.task]
        return [
            f"{self.name}: horizon {', '.join(map(self._horizon_text, self.horizons_s))}. {self._failures}; "
            f"{self.metrics[0].name}_answered leaves those out.",
            *([f"{self.name}: the truth is the {task.truth} that are `{task.truth_if}`."] if task.truth_if else []),
            " ".join([f"Over {modes}:", *(f"{m.name} ({m.unit}): {m.description}" for m in self.metrics)]),
        ]

    def _horizon_text(self, horizon_s: float) -> str:
        if rate_hz := self.rules.horizons_s and self.facts.rate_hz:
            last_s = math.floor((horizon_s + 0.001) * rate_hz) / rate_hz
            if horizon_s - last_s > 0.001:
                return f"{horizon_s:g} s, which at the truth's {rate_hz:g} Hz scores up to {last_s:g} s"
        return f"{horizon_s:g} s"

    def sections(self, items: str, tallies: Sequence[Tally]) -> dict[str, list[Row]]:
        return plan_change_section(self)


def plan_change_section(scoring: Scoring) -> dict[str, list[Row]]:
    """How each model's plan changed between the original and the edited image."""
    if "hazard" not in scoring.facts.tasks:
        return {}
    plans = scoring.frames.of(f"FROM plan_changes WHERE dataset = {literal(scoring.name)}")
    rows = fetch_rows(scoring.warehouse, given(report_sql("plan_change"), plans=plans))
    return {"plan_change": rows} if rows else {}
