"""Methods that rank and compare models."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from drivehouse.house.base import Base, listed
from drivehouse.queries.report import Report
from drivehouse.warehouse.engine.memory import SCORING_LIMITS_MB, with_bounded_memory
from drivehouse.warehouse.engine.session import Session

if TYPE_CHECKING:
    pass


class Evaluating(Base):
    def leaderboard(
        self,
        dataset: str | Sequence[str],
        *,
        task: str | None = None,
        truth: str | None = None,
        where: str | None = None,
        hard: bool = False,
        by: str | None = None,
        horizon: float | None = None,
        k: int | None = None,
        common: bool = False,
    ) -> Report:
        """Rank every model of a task. Two datasets also give each model's gap, the first minus the second."""
        from drivehouse.queries.evaluation.leaderboard import leaderboard
        from drivehouse.queries.evaluation.selection import Selection

        selection = Selection(task, truth, where, hard, by, horizon, k, common)
        return self._score(lambda session: leaderboard(session, listed(dataset), selection))

    def compare(
        self,
        a: str,
        b: str,
        dataset: str | Sequence[str],
        *,
        task: str | None = None,
        truth: str | None = None,
        where: str | None = None,
        hard: bool = False,
        by: str | None = None,
        horizon: float | None = None,
        k: int | None = None,
        common: bool = False,
    ) -> Report:
        """The paired difference of `a` minus `b`, with the sections `slices` and `regressions`."""
        from drivehouse.queries.evaluation.compare import compare
        from drivehouse.queries.evaluation.selection import Selection

        selection = Selection(task, truth, where, hard, by, horizon, k, common)
        return self._score(lambda session: compare(session, a, b, listed(dataset), selection))

    def _score(self, work: Callable[[Session], Report]) -> Report:
        with self.session() as session:
            return with_bounded_memory(session, SCORING_LIMITS_MB, lambda: work(session))
