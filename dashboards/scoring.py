"""The leaderboard and the comparison for the Models page, and the scored frames behind their figures."""

import math
import shlex
from dataclasses import dataclass, replace

import polars as pl

from drivehouse.dashboards.filters import Filter
from drivehouse.dashboards.query import MATCHING_TABLE, Query
from drivehouse.dashboards.source import Source, cached
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.evaluation.compare import compare
from drivehouse.queries.evaluation.leaderboard import leaderboard
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.tasks import scorings_for
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import quote_name, report_sql
from drivehouse.warehouse.export.options import shell_word

# The bands by which `compare` slices speed.
_SPEED_BANDS = (
    "CASE WHEN speed < 2 THEN 'under 2 m/s' WHEN speed < 8 THEN '2 to 8 m/s' WHEN speed < 15 THEN '8 to 15 m/s' "
    "WHEN speed >= 15 THEN '15 m/s and over' END"
)
_MOST_HORIZONS = 6
_BY_KEYS = f"(dataset, scene_id, frame) IN (SELECT (dataset, scene_id, frame) FROM {MATCHING_TABLE})"
_BY_SEARCH = "contains(lower(objective), lower(getvariable('search')))"


@dataclass(frozen=True)
class Contest:
    """What is scored: the page's controls, without the choice of what to show."""

    frames: Filter
    task: str
    truth: str | None = None
    horizon_s: float | None = None
    k: int | None = None
    common: bool = False
    by: str | None = None  # A column of samples.

    @property
    def dataset(self) -> str:
        return self.frames.datasets[0]

    @property
    def by_sql(self) -> str | None:
        return _SPEED_BANDS if self.by == "speed" else self.by

    @property
    def selection(self) -> Selection:
        where = " AND ".join([_BY_SEARCH] * bool(self.frames.search) + [_BY_KEYS] * bool(self.frames.where))
        if "difficulty" in self.frames.where.lower():
            where += " /* difficulty */"  # The report adds its note on hard frames where a filter has this word.
        return Selection(
            task=self.task,
            truth=self.truth,
            where=where or None,
            by=self.by_sql,
            horizon_s=self.horizon_s,
            k=self.k,
            common=self.common,
            equals=self.frames.equals,
        )

    def command(self, *words: str) -> str:
        stated = {"dataset": self.dataset, "task": self.task, "truth": self.truth, "where": self.frames.as_where}
        options = stated | {"by": self.by_sql, "horizon": self.horizon_s, "k": self.k}
        flags = [f"--{name} {shell_word(str(value))}" for name, value in options.items() if value]
        return " ".join(["drivehouse", shlex.join(words), *flags, *["--common"] * self.common])


@cached
def report(source: Source, contest: Contest, pair: tuple[str, str] | None = None) -> Report:
    """The leaderboard, or the comparison of a pair of models."""
    selection = contest.selection
    with source.session(contest.frames.free) as session:
        session.execute("SET VARIABLE search = ?", [contest.frames.search])
        try:
            if pair:
                return compare(session, *pair, [contest.dataset], selection)
            return leaderboard(session, [contest.dataset], selection)
        except DrivehouseError as error:
            typed = replace(contest.frames, split=None, difficulty=None, maneuver=None).as_where
            message = str(error).replace(selection.where, typed) if selection.where and typed else str(error)
            raise DrivehouseError(message) from None


def by_horizon(source: Source, contest: Contest) -> pl.DataFrame:
    """The leaderboard's rows at several horizons, up to the chosen one."""
    last_s = contest.horizon_s or source.snapshot.dataset(contest.dataset).facts.horizon_s or 0
    step_s = 0.5 if last_s <= 3 else math.ceil(last_s / _MOST_HORIZONS)
    rows = list(report(source, contest).rows)
    for steps in range(math.ceil(last_s / step_s) - 1, 0, -1):
        try:
            rows += report(source, replace(contest, horizon_s=float(steps * step_s))).rows
        except DrivehouseError:
            break  # The truth has no point this early.
    return Report(rows).pl().sort("horizon_s", maintain_order=True)


@cached
def _scoring_sql(source: Source, contest: Contest) -> tuple[str, str]:
    with source.session() as session:
        (scoring,) = scorings_for(session, [contest.dataset], contest.selection)
        return scoring.items_sql(), scoring.completed_sql()


def _slices_sql(by: str | None, relation: str) -> str:
    sliced = _SPEED_BANDS if by == "speed" else quote_name(by) if by else "NULL"
    return f"SELECT scene_id, frame, coalesce(({sliced})::VARCHAR, 'none') AS slice FROM {relation}"


def _items(source: Source, contest: Contest, models: tuple[str, ...] | None) -> Query:
    scored_sql, completed_sql = _scoring_sql(source, contest)
    kept = contest.frames.applied("kept_samples")
    return (
        kept.then("sliced", _slices_sql(contest.by, kept.name))
        .then("scored", scored_sql)
        .then("_selected", models=list(models) if models else None, common=contest.common)
        .then("_items", completed_sql)
    )


def scored_items(source: Source, contest: Contest, board: str | None) -> Query:
    """One row per model and item that the leaderboard averages."""
    value = {"trajectory": "ade"}.get(contest.task, "is_right")
    unused = "board, item, brier_min_fde" if contest.task == "trajectory" else "board"
    sql = (
        f"SELECT * EXCLUDE ({unused}) RENAME (value AS {value}) FROM _items\n"
        "WHERE status <> 'no_truth' AND board IS NOT DISTINCT FROM $board"
    )
    return _items(source, contest, None).then("items", sql, board=board)


def worst_first(contest: Contest) -> str:
    return f"{'ade DESC' if contest.task == 'trajectory' else 'is_right, item'}, scene_id, frame"


def paired_items(source: Source, contest: Contest, board: str | None, a: str, b: str) -> Query:
    """One row per item that `compare` pairs. As there, slicing comes last, so majority_class has one answer."""
    sql = (
        "SELECT $dataset AS dataset, scene_id, frame, described.slice, a AS value_a, b AS value_b,\n"
        "    a - b AS difference, a_status, b_status\n"
        "FROM paired JOIN described USING (scene_id, frame)\n"
        "WHERE board IS NOT DISTINCT FROM $board"
    )
    return (
        _items(source, replace(contest, by=None), (a, b))
        .then("paired", report_sql("paired_items"), a=a, b=b)
        .then("described", _slices_sql(contest.by, "kept_samples"))
        .then("pairs", sql, board=board)
    )
