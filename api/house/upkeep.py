"""Methods that look after the warehouse."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from drivehouse.house.argument_types import checked
from drivehouse.house.base import Base
from drivehouse.queries.report import Report

if TYPE_CHECKING:
    from drivehouse.warehouse.store.upkeep import Vacuumed


class Upkeep(Base):
    def history(self) -> Report:
        """The kept snapshots, oldest first."""
        from drivehouse.warehouse.store import upkeep

        return Report(upkeep.history(self.store))

    def restore(self, snapshot: int) -> int:
        """Make an earlier snapshot's contents current. Returns the new snapshot's number."""
        from drivehouse.warehouse.store import upkeep

        return upkeep.restore(self.store, checked("snapshot", snapshot, int), self.notify).number

    def drop(
        self, name: str, *, kind: Literal["dataset", "model", "column", "saved"] | None = None, dry_run: bool = False
    ) -> int:
        """Drop a model, those that match a pattern, a dataset with its submissions, a column or a saved name.

        Returns the new snapshot's number. `dry_run` only says what would go, and returns the current one's.
        """
        from drivehouse.warehouse.store.dropping import drop

        return drop(self.store, name, kind, self.notify, dry_run=dry_run).number

    def vacuum(self, *, keep_hours: float = 168, dry_run: bool = False) -> Vacuumed:
        """Remove the snapshots superseded over `keep_hours` ago, and the files that no other needs."""
        from drivehouse.warehouse.store import upkeep

        return upkeep.vacuum(self.store, checked("keep_hours", keep_hours, float), dry_run, self.notify)

    def catalog(self) -> Path:
        """Rebuild catalog.duckdb, as is needed after the warehouse has moved. Returns its path."""
        from drivehouse.warehouse.store import upkeep

        return upkeep.rebuild_catalog(self.store, self.notify)
