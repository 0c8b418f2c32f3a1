"""The leaderboard and the comparison for the Models page, and the scored frames behind their figures."""

import math
import shlex
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from drivehouse.dashboards.filters import Filter
from drivehouse.dashboards.query import Query
from drivehouse.dashboards.source import Source, cached
from drivehouse.queries.evaluation.compare import SPEED_BANDS, compare, paired_sql
from drivehouse.queries.evaluation.leaderboard import leaderboard
from drivehouse.queries.evaluation.scoring import Rules, Scoring, Warehouse
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.tasks import scorings_for
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import kept, quote_name
from drivehouse.warehouse.export.options import shell_word

_MOST_HORIZONS = 6


@dataclass(frozen=True)
class Contest:
    """What is scored: the page's controls, without the choice of what to show."""

    frames: Filter
    rules: Rules
    by: str | None = None  # A column of samples.

    @property
    def dataset(self) -> str:
        return self.frames.datasets[0]

    @property
    def by_sql(self) -> str | None:
        return SPEED_BANDS if self.by == "speed" else self.by

    @property
    def selection(self) -> Selection:
        return replace(self.frames.selection, by=(self.by_sql,) if self.by_sql else ())

    def at(self, *horizons_s: float) -> "Contest":
        return replace(self, rules=replace(self.rules, horizons_s=horizons_s))

    def scoring(self, warehouse: Warehouse) -> Scoring:
        return scorings_for(warehouse, [self.dataset], self.selection, self.rules)[0]

    def command(self, *words: str) -> str:
        rules, where = self.rules, replace(self.frames, split=None).as_where
        stated = {"dataset": self.dataset, "task": rules.task, "truth": rules.truth, "split": self.frames.split}
        options: list[tuple[str, object]] = [*(stated | {"where": where, "by": self.by_sql, "k": rules.k}).items()]
        options += [("horizon", horizon_s) for horizon_s in rules.horizons_s]
        flags = [f"--{name} {shell_word(str(value))}" for name, value in options if value]
        return " ".join(["drivehouse", shlex.join(words), *flags, *["--common"] * rules.common])


class Ranking(NamedTuple):
    """Which of a report's rows are shown, since those of two splits, variants or truths are never pooled."""

    split: str | None
    board: str | None


class Ranked(NamedTuple):
    """The figure that ranks."""

    name: str
    unit: str
    less_is_better: bool
    column: str

    def worst_first(self, column: str | None = None) -> str:
        return f"{quote_name(column or self.column)} {'DESC' if self.less_is_better else 'ASC'}, scene_id, frame"


@cached
def report(source: Source, contest: Contest, pair: tuple[str, str] | None = None) -> Report:
    """The leaderboard, or the comparison of a pair of models."""
    with source.session(contest.frames.free) as session:
        if pair:
            return compare(session, *pair, [contest.dataset], contest.selection, contest.rules)
        return leaderboard(session, [contest.dataset], contest.selection, contest.rules)


def at_several_horizons(source: Source, contest: Contest) -> Contest:
    """Up to the chosen one, from the truth's first point."""
    facts = source.snapshot.dataset(contest.dataset).facts
    last_s = max(contest.rules.horizons_s, default=facts.horizon_s or 0)
    step_s = 0.5 if last_s <= 3 else math.ceil(last_s / _MOST_HORIZONS)
    earlier_s = (float(steps * step_s) for steps in range(1, math.ceil(last_s / step_s)))
    return contest.at(*(each for each in earlier_s if each >= 1 / (facts.rate_hz or math.inf) - 0.001), last_s)


@cached
def _plain(source: Source, contest: Contest, models: tuple[str, ...] | None) -> tuple[Ranked, str]:
    with source.session() as session:
        scoring = contest.scoring(session)
        figure = scoring.figures[0]
        ranked = Ranked(figure.name, figure.unit, figure.less_is_better, figure.column)
        return ranked, scoring.selected_sql(scoring.plain_sql(), scoring.stated_frames, models)


def ranked_by(source: Source, contest: Contest) -> Ranked:
    return _plain(source, contest, None)[0]


@dataclass(frozen=True)
class _Items:
    """The leaderboard's own items, which come from the stored scores where those fit."""

    contest: Contest
    models: tuple[str, ...] | None

    def __call__(self, warehouse: Warehouse) -> str:
        return kept(warehouse, self.contest.scoring(warehouse).items(self.models))


def _items(source: Source, contest: Contest, ranking: Ranking, models: tuple[str, ...] | None) -> Query:
    plain = Query(free_filter=contest.frames.free, shortcut=_Items(contest, models))
    return plain.then("selected", _plain(source, contest, models)[1], **contest.selection.parameters).then(
        "ranked",
        "FROM selected\nWHERE split IS NOT DISTINCT FROM $ranked_split AND board IS NOT DISTINCT FROM $board",
        ranked_split=ranking.split,
        board=ranking.board,
    )


def scored_items(source: Source, contest: Contest, ranking: Ranking, model: str | None = None) -> Query:
    """One row per model and item that the leaderboard averages. --common needs all models' items to find one's."""
    sliced = contest.selection.slices
    unused = "split, board, horizon_s, slice" + ", item" * (contest.rules.task in ("trajectory", "hazard"))
    sql = (
        f"SELECT $dataset AS dataset, * EXCLUDE ({unused}), "
        f"coalesce({'slice.by_0::VARCHAR' if sliced else 'NULL'}, 'none') AS slice\n"
        "FROM ranked\nWHERE status <> 'no_truth'"
    )
    items = _items(source, contest, ranking, (model,) if model and not contest.rules.common else None)
    return items.then("items", sql, dataset=contest.dataset).picked({"model": model} if model else {})


def paired_items(source: Source, contest: Contest, ranking: Ranking, a: str, b: str) -> Query:
    """One row per item that `compare` pairs. As there, slicing comes last, so majority_class has one answer."""
    sql = "SELECT $dataset AS dataset, scene_id, frame, value_a, value_b, difference, status_a, status_b FROM paired"
    pairs = (
        _items(source, replace(contest, by=None), ranking, (a, b))
        .then("paired", paired_sql("FROM ranked", ranked_by(source, contest).column, a, b))
        .then("pairs", sql, dataset=contest.dataset)
    )
    if not contest.by:
        return pairs
    sliced = SPEED_BANDS if contest.by == "speed" else quote_name(contest.by)
    described = f"SELECT dataset, scene_id, frame, {sliced} AS slice FROM samples WHERE dataset = $dataset"
    return pairs.then("sliced", f"FROM pairs JOIN ({described}) USING (dataset, scene_id, frame)")


def rows_of(ranking: Ranking, rows: pl.DataFrame) -> pl.DataFrame:
    wanted = {"split": ranking.split, "variant": ranking.board, "truth": ranking.board}
    return rows.filter(
        True, *(pl.col(name).eq_missing(value) for name, value in wanted.items() if name in rows.columns)
    )
