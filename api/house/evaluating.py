"""Methods that rank and compare models."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from drivehouse.house.base import Base, numbers, text, texts
from drivehouse.queries.errors import DrivehouseError, explaining_os_errors
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.report import Report
from drivehouse.warehouse.engine.memory import SCORING_LIMITS_MB, with_bounded_memory
from drivehouse.warehouse.engine.session import Session

if TYPE_CHECKING:
    from drivehouse.queries.evaluation.scoring import Rules

Texts = str | Sequence[str]


class Evaluating(Base):
    def leaderboard(
        self,
        dataset: Texts,
        *,
        task: str | None = None,
        truth: str | None = None,
        split: Texts | None = None,
        where: Texts | None = None,
        hard: bool = False,
        by: Texts | None = None,
        metric: Texts | None = None,
        horizon: float | Sequence[float] | None = None,
        k: int | None = None,
        common: bool = False,
    ) -> Report:
        """Rank every model of a task within each split. Two datasets also give each model's gap between them."""
        from drivehouse.queries.evaluation.leaderboard import leaderboard

        selection, rules = _selection(split, where, hard, by), _rules(task, truth, metric, horizon, k, common)
        return self._score(lambda session: leaderboard(session, texts("dataset", dataset), selection, rules))

    def compare(
        self,
        a: str,
        b: str,
        dataset: Texts,
        *,
        task: str | None = None,
        truth: str | None = None,
        split: Texts | None = None,
        where: Texts | None = None,
        hard: bool = False,
        by: Texts | None = None,
        metric: Texts | None = None,
        horizon: float | Sequence[float] | None = None,
        k: int | None = None,
        common: bool = False,
    ) -> Report:
        """The paired difference of `a` minus `b` within each split, with the sections `slices` and `regressions`."""
        from drivehouse.queries.evaluation.compare import compare

        selection, rules = _selection(split, where, hard, by), _rules(task, truth, metric, horizon, k, common)
        models = text("a", a), text("b", b)
        return self._score(lambda session: compare(session, *models, texts("dataset", dataset), selection, rules))

    def _score(self, work: Callable[[Session], Report]) -> Report:
        with self.session() as session, explaining_os_errors("The temporary folder"):
            return with_bounded_memory(session, SCORING_LIMITS_MB, lambda: work(session))


def _selection(split: object, where: object, hard: bool, by: object) -> Selection:
    conditions = (*texts("where", where), *(["difficulty = 'hard'"] if hard else []))
    return Selection(texts("split", split), conditions, texts("by", by))


def _rules(task: str | None, truth: str | None, metric: object, horizon: object, k: object, common: bool) -> Rules:
    from drivehouse.queries.evaluation.scoring import Rules

    modes = numbers("k", k)
    if len(modes) > 1 or not all(each.is_integer() for each in modes):
        raise DrivehouseError(f"k must be one whole number, not {k!r}.")
    task, truth = (None if value is None else text(name, value) for name, value in (("task", task), ("truth", truth)))
    most_modes = int(min(modes[0], 2**31)) if modes else None
    return Rules(task, truth, numbers("horizon", horizon), most_modes, bool(common), texts("metric", metric))
