"""Runs `drivehouse export` for the Export page.

The export gets the filter's rows as keys, so that no text from the browser runs in this process. Its manifest
records the filter itself, so that the command line can rebuild it.
"""

import io
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from drivehouse.dashboards.filters import Filter
from drivehouse.dashboards.open_snapshot import OpenSnapshot, cached, cached_large
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.report import Report
from drivehouse.warehouse.engine import sandbox
from drivehouse.warehouse.engine.saved import named_in, select_of
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.export.card import dataset_card
from drivehouse.warehouse.export.manifest import CARD_NAME, MANIFEST_NAME
from drivehouse.warehouse.export.notes import caveats
from drivehouse.warehouse.export.options import ExportOptions
from drivehouse.warehouse.export.plan import plan_export
from drivehouse.warehouse.export.runner import export
from drivehouse.warehouse.export.writing import write_splits
from drivehouse.warehouse.store.snapshot import Saved

MAX_DOWNLOAD_ROWS, MAX_DOWNLOAD_MB = 250_000, 200
_IS_AMONG = "(dataset, scene_id, frame) IN (SELECT (dataset, scene_id, frame) FROM {})"
_BY_FRAMES = _IS_AMONG.format("chosen_frames")
# By table: what tells the rows of one frame apart.
ROW_KEYS = {
    "samples": (),
    "instructions": ("task", "label"),
    "candidates": ("side",),
    "intents": ("task", "agent", "annotator", "label"),
    "intent_votes": ("task", "agent"),
    "questions": ("question_id",),
    "hazards": (),
}


@dataclass(frozen=True)
class Order:
    frames: Filter  # Its `where` is on the exported rows, as `export --where` is. The rest of it picks frames.
    options: ExportOptions  # Without the filter. Its `where` is the page's own, never the user's text.

    @property
    def table(self) -> str:
        return self.options.table or "samples"

    @property
    def row_key(self) -> str:
        return f"hash({', '.join(['dataset', 'frame', *ROW_KEYS[self.table]])})"

    @property
    def frames_sql(self) -> str | None:
        where = replace(self.frames, where="").as_where
        return _IS_AMONG.format(f"samples WHERE {where}") if where and self.options.table else where

    @property
    def stated(self) -> ExportOptions:
        """The options as the command line takes them."""
        return self.narrowed(self.frames_sql, self.frames.where)

    def narrowed(self, of_frames: str | None, of_rows: str) -> ExportOptions:
        if of_rows and (of_frames or self.options.where):
            of_rows = f"({of_rows}\n)" if "--" in of_rows else f"({of_rows})"
        return replace(self.options, where=" AND ".join(filter(None, [of_frames, of_rows, self.options.where])) or None)


@cached_large
def _matching_rows(opened: OpenSnapshot, datasets: tuple[str, ...], table: str, key: str, condition: str) -> pa.Table:
    return opened.sandboxed(sandbox.matching_rows, datasets, table, key, condition)


@contextmanager
def _exporting(opened: OpenSnapshot, order: Order) -> Iterator[tuple[Session, ExportOptions]]:
    with opened.session() as session:
        by_rows = ""
        if order.frames_sql:
            kept = replace(order.frames, where="").applied("kept_samples")
            keys = kept.then("keys", f"SELECT dataset, scene_id, frame FROM {kept.name}")
            session.execute(f"CREATE TEMP TABLE chosen_frames AS {keys.sql}", keys.parameters)
        if order.frames.where:
            matches = _matching_rows(opened, order.frames.datasets, order.table, order.row_key, order.frames.where)
            session.connection.register("_matches", matches)
            session.execute("CREATE TEMP TABLE chosen_rows AS SELECT scene_id, unnest(keys) AS key FROM _matches")
            by_rows = f"(scene_id, {order.row_key}) IN (SELECT (scene_id, key) FROM chosen_rows)"
        options = order.narrowed(order.frames_sql and _BY_FRAMES, by_rows)
        try:
            yield session, options
        except DrivehouseError as error:
            raise DrivehouseError(str(error).replace(options.where or "", order.stated.where or "")) from None


@cached
def preview(opened: OpenSnapshot, order: Order) -> Report:
    with _exporting(opened, order) as (session, options):
        return export(session, Path(), options, dry_run=True)


def archive(opened: OpenSnapshot, order: Order) -> bytes:
    """The export's folder as a zip file."""
    with _exporting(opened, order) as (session, options), TemporaryDirectory(prefix="drivehouse-") as temporary:
        folder, plan = (
            Path(temporary),
            replace(plan_export(session, options, [], counts_only=False), options=order.stated),
        )
        _require_at_most(sum(split["rows"] for split in plan.splits), MAX_DOWNLOAD_ROWS, "rows")
        manifest = replace(write_splits(session, plan, folder), saved=_saved_behind(opened, session, order))
        files = [file for split in manifest.splits.values() for file in split.files]
        _require_at_most(sum(file.size_bytes for file in files) / 10**6, MAX_DOWNLOAD_MB, "MB")
        zipped = io.BytesIO()
        with zipfile.ZipFile(zipped, "w") as output:
            output.writestr(CARD_NAME, dataset_card(manifest, caveats(plan, {})))
            output.writestr(MANIFEST_NAME, manifest.to_json())
            for file in files:
                output.write(folder / file.path, file.path)
    return zipped.getvalue()


def _saved_behind(opened: OpenSnapshot, session: Session, order: Order) -> list[Saved]:
    """The saved views and macros that the filter uses, which the manifest holds. They are only parsed here."""
    unused, texts = {each.name: each for each in opened.snapshot.saved}, [f"SELECT {order.frames.where or 1}"]
    for text in texts:
        texts += [select_of(unused.pop(name)) for name in list(named_in(session.connection, text, set(unused)))]
    return sorted((each for each in opened.snapshot.saved if each.name not in unused), key=lambda each: each.name)


def _require_at_most(amount: float, limit: float, unit: str) -> None:
    if amount > limit:
        raise DrivehouseError(
            f"It has {math.ceil(amount):,} {unit}, and a download holds {limit:,}. Run the command instead."
        )
