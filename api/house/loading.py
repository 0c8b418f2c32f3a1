"""Methods that put data in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from drivehouse.house.base import Base, PathLike, Progress, listed
from drivehouse.queries.report import Report

if TYPE_CHECKING:
    pass


class Loading(Base):
    def ingest(
        self,
        paths: PathLike | Sequence[PathLike],
        *,
        name: str | None = None,
        replace: bool = False,
        skip_bad: bool = False,
        rate: float | None = None,
        map: Mapping[str, str] | None = None,
        y_right: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
        on_progress: Progress = lambda dataset, done, total: None,
    ) -> Report:
        """Load every dataset found at `paths` in one commit. Returns the row count of each table."""
        from drivehouse.ingest.running.executors import Placement
        from drivehouse.ingest.running.given_paths import sources_at
        from drivehouse.ingest.running.runner import IngestOptions, ingest

        options = IngestOptions(replace, skip_bad, Placement(workers, scheduler, self.notify), self.notify, on_progress)
        return ingest(self.store, sources_at(listed(paths), name, rate, map or {}, y_right, self.notify), options)

    def demo(self, *, scale: float = 1, seed: int = 0) -> Report:
        """Write synthetic sources and models into the warehouse, and load them through the real readers."""
        from drivehouse.ingest.synthetic.demo import build_demo

        return build_demo(self.store, scale, seed, self.notify)
