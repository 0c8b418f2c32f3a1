"""The Python API. Each method imports what it needs, so that a short command starts at once."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Parameters, quote_name
from drivehouse.warehouse.memory import SCORING_LIMITS_MB, with_bounded_memory
from drivehouse.warehouse.session import Session
from drivehouse.warehouse.store import Store

if TYPE_CHECKING:
    import duckdb
    import polars as pl
    from PIL import Image

    from drivehouse.warehouse.checking import CheckReport
    from drivehouse.warehouse.maintenance import Vacuumed

PathLike = str | os.PathLike[str]
Progress = Callable[[str, int, int], None]


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) else list(value)


class Warehouse:
    """Every call works on the snapshot that is current when it starts."""

    def __init__(self, folder: PathLike | None = None, *, quiet: bool = False) -> None:
        self.store = Store.at(folder)
        self.notify: Callable[[str], None] = lambda note: None if quiet else print(note, file=sys.stderr)

    def __repr__(self) -> str:
        return f"Warehouse({str(self.store.root)!r})"

    def session(self) -> Session:
        return Session(self.store)

    def sql(self, query: str, parameters: Parameters = None) -> pl.DataFrame:
        """Run SQL, with values bound to its ? or $name parameters, and return the last statement's rows."""
        with self.session() as session, session.explaining_errors():
            rows: pl.DataFrame = session.relation(query, parameters).pl()
        return rows

    def scan(self, table: str) -> pl.LazyFrame:
        """A table or view as a Polars LazyFrame. A table is read straight from its Parquet files."""
        import polars as pl

        session = self.session()
        if paths := [self.store.root / file.path for file in session.snapshot.files(table)]:
            return pl.scan_parquet(paths, glob=False, hive_partitioning=False)
        with session.explaining_errors():
            view: pl.LazyFrame = session.relation(f"FROM {quote_name(table)}").pl(lazy=True)
        return view

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A DuckDB connection of your own, with every view and macro, fixed at the current snapshot."""
        session = self.session()
        with session.explaining_errors():
            session.define_all()
        session.connection.execute("SET python_enable_replacements = true")
        return session.connection

    def describe(self, name: str | None = None) -> Report:
        """List the datasets, tables, views and macros, or explain one of them."""
        from drivehouse.warehouse.describe import describe

        with self.session() as session:
            return describe(session, name)

    def image(self, dataset: str, reference: str) -> Image.Image | None:
        """The image that a row's `image` or `edited_image` names; None if it was not downloaded."""
        import io

        from PIL import Image

        from drivehouse.warehouse.media import ImageReader

        with ImageReader(self.store.located(self.store.snapshot().dataset(dataset).media_root)) as reader:
            data = reader.read(reference)
        return Image.open(io.BytesIO(data)) if data else None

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
        from drivehouse.ingest.executors import Placement
        from drivehouse.ingest.locate import locate
        from drivehouse.ingest.runner import IngestOptions, ingest

        options = IngestOptions(replace, skip_bad, Placement(workers, scheduler, self.notify), self.notify, on_progress)
        return ingest(self.store, locate(_listed(paths), name, rate, map or {}, y_right, self.notify), options)

    def demo(self, *, scale: float = 1, seed: int = 0) -> Report:
        """Write synthetic sources and models into the warehouse, and load them through the real readers."""
        from drivehouse.ingest.demo import build_demo

        return build_demo(self.store, scale, seed, self.notify)

    def submit(
        self,
        data: Any,
        *,
        model: str,
        dataset: str,
        rate: float | None = None,
        map: Mapping[str, str] | None = None,
        variant: str | None = None,
        task: str | None = None,
        y_right: bool = False,
    ) -> Report:
        """Store a model's paths or answers from a file, a data frame or a list of dicts."""
        from drivehouse.ingest.submissions.submit import SubmitOptions, submit

        options = SubmitOptions(model, dataset, task, variant, rate, y_right, map or {})
        return submit(self.store, data, options, self.notify)

    def correct(self, data: Any, *, dataset: str = "counterfactual") -> Report:
        """Correct hazard categories, from rows of scene_id and category or a dict of them."""
        from drivehouse.ingest.submissions.corrections import correct

        return correct(self.store, data, dataset, self.notify)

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
        return self._score(lambda session: leaderboard(session, _listed(dataset), selection))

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
        return self._score(lambda session: compare(session, a, b, _listed(dataset), selection))

    def _score(self, work: Callable[[Session], Report]) -> Report:
        with self.session() as session:
            return with_bounded_memory(session, SCORING_LIMITS_MB, lambda: work(session))

    def export(
        self,
        out: PathLike,
        dataset: str | Sequence[str] = (),
        *,
        table: str | None = None,
        query: str | None = None,
        where: str | None = None,
        columns: str | Sequence[str] = (),
        split: str | Mapping[str, float] | None = None,
        group_by: str | None = None,
        seed: int = 0,
        balance: str | Sequence[str] = (),
        balance_all: bool = False,
        limit: int | None = None,
        exclude: PathLike | Sequence[PathLike] = (),
        allow_held_out: bool = False,
        images: bool = False,
        y_right: bool = False,
        shard_mb: float = 256.0,
        from_manifest: PathLike | None = None,
        dry_run: bool = False,
        overwrite: bool = False,
    ) -> Report:
        """Write filtered Parquet splits to the folder `out`. Returns their counts, and the section `classes`."""
        from drivehouse.warehouse.export.options import ExportOptions, column_names, split_text
        from drivehouse.warehouse.export.runner import export

        options = ExportOptions(
            dataset=tuple(_listed(dataset)),
            table=table,
            query=query,
            where=where,
            columns=column_names(columns),
            split=split_text(split),
            group_by=group_by,
            seed=seed,
            balance=column_names(balance),
            balance_all=balance_all,
            limit=limit,
            exclude=tuple(name if isinstance(name, str) else str(Path(name).absolute()) for name in _listed(exclude)),
            allow_held_out=allow_held_out,
            images=images,
            y_right=y_right,
            shard_mb=shard_mb,
        )
        manifest = None if from_manifest is None else Path(from_manifest)
        with self.session() as session:
            return export(session, Path(out), options, from_manifest=manifest, dry_run=dry_run, overwrite=overwrite)

    def check(self) -> CheckReport:
        """Run every data check. The result's `passed` is false where integrity is broken."""
        from drivehouse.warehouse.checking import check

        with self.session() as session:
            return check(session)

    def dashboard(self, *, port: int | None = None, open_browser: bool = True) -> None:
        """Serve the dashboard on this machine only, until interrupted."""
        from drivehouse.dashboards.launch import serve

        serve(self.store, port, open_browser)

    def history(self) -> Report:
        """The kept snapshots, oldest first."""
        from drivehouse.warehouse import maintenance

        return Report(maintenance.history(self.store))

    def restore(self, snapshot: int) -> int:
        """Make an earlier snapshot's contents current. Returns the new snapshot's number."""
        from drivehouse.warehouse import maintenance

        return maintenance.restore(self.store, snapshot, self.notify).number

    def drop(self, name: str, *, kind: str | None = None) -> int:
        """Drop a model, or a dataset with its submissions. Returns the new snapshot's number."""
        from drivehouse.warehouse import maintenance

        return maintenance.drop(self.store, name, kind, self.notify).number

    def vacuum(self, *, keep_hours: float = 168, dry_run: bool = False) -> Vacuumed:
        """Remove the snapshots superseded over `keep_hours` ago, and the files that no other needs."""
        from drivehouse.warehouse import maintenance

        return maintenance.vacuum(self.store, keep_hours, dry_run, self.notify)

    def catalog(self) -> Path:
        """Rebuild catalog.duckdb, as is needed after the warehouse has moved. Returns its path."""
        from drivehouse.warehouse import maintenance

        return maintenance.rebuild_catalog(self.store, self.notify)
