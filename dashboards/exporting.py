"""Runs `drivehouse export` for the Export page.

The export gets the filter's frames as keys, so that no text from the browser runs in this process. Its manifest
records the filter itself, so that the command line can rebuild it.
"""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from drivehouse.dashboards.filters import Filter
from drivehouse.dashboards.source import Source, cached
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.report import Report
from drivehouse.warehouse.export.card import dataset_card
from drivehouse.warehouse.export.manifest import CARD_NAME, MANIFEST_NAME
from drivehouse.warehouse.export.notes import caveats
from drivehouse.warehouse.export.options import ExportOptions
from drivehouse.warehouse.export.plan import plan_export
from drivehouse.warehouse.export.runner import export
from drivehouse.warehouse.export.writing import write_splits
from drivehouse.warehouse.session import Session

MAX_DOWNLOAD_ROWS, MAX_DOWNLOAD_MB = 250_000, 200
_IS_AMONG = "(dataset, scene_id, frame) IN (SELECT (dataset, scene_id, frame) FROM {})"
_BY_KEYS = _IS_AMONG.format("chosen_frames")


@dataclass(frozen=True)
class Order:
    frames: Filter
    options: ExportOptions  # Without the filter. Its `where` is the page's own, never the user's text.

    @property
    def filter_sql(self) -> str | None:
        where = self.frames.as_where
        if where and "--" in where and not where.endswith("\n)"):
            where += "\n"
        return _IS_AMONG.format(f"samples WHERE {where}") if where and self.options.table else where

    @property
    def stated(self) -> ExportOptions:
        """The options as the command line takes them."""
        return self.narrowed(self.filter_sql)

    def narrowed(self, condition: str | None) -> ExportOptions:
        own = self.options.where
        return replace(self.options, where=f"({condition}) AND {own}" if condition and own else condition or own)


@contextmanager
def _exporting(source: Source, order: Order) -> Iterator[tuple[Session, ExportOptions]]:
    with source.session(order.frames.free) as session:
        if order.filter_sql:
            kept = order.frames.applied("kept_samples")
            keys = kept.then("keys", f"SELECT dataset, scene_id, frame FROM {kept.name}")
            session.execute(f"CREATE TEMP TABLE chosen_frames AS {keys.sql}", keys.parameters)
        try:
            yield session, order.narrowed(order.filter_sql and _BY_KEYS)
        except DrivehouseError as error:
            raise DrivehouseError(str(error).replace(_BY_KEYS, order.filter_sql or "")) from None


@cached
def preview(source: Source, order: Order) -> Report:
    with _exporting(source, order) as (session, options):
        return export(session, Path(), options, dry_run=True)


def archive(source: Source, order: Order) -> bytes:
    """The export's folder as a zip file."""
    with _exporting(source, order) as (session, options), TemporaryDirectory(prefix="drivehouse-") as temporary:
        folder, plan = (
            Path(temporary),
            replace(plan_export(session, options, [], counts_only=False), options=order.stated),
        )
        _require_at_most(sum(split["rows"] for split in plan.splits), MAX_DOWNLOAD_ROWS, "rows")
        manifest = write_splits(session, plan, folder)
        files = [file for split in manifest.splits.values() for file in split.files]
        _require_at_most(sum(file.size_bytes for file in files) // 10**6, MAX_DOWNLOAD_MB, "MB")
        zipped = io.BytesIO()
        with zipfile.ZipFile(zipped, "w") as output:
            output.writestr(CARD_NAME, dataset_card(manifest, caveats(plan, {})))
            output.writestr(MANIFEST_NAME, manifest.to_json())
            for file in files:
                output.write(folder / file.path, file.path)
    return zipped.getvalue()


def _require_at_most(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise DrivehouseError(f"It has {amount:,} {unit}, and a download holds {limit:,}. Run the command instead.")
