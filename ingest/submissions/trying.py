"""Scores output as `submit` would, in a temporary folder. The warehouse is only read, and may be read-only."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from drivehouse.ingest.running.executors import Placement
from drivehouse.ingest.submissions import report
from drivehouse.ingest.submissions.options import Output
from drivehouse.ingest.submissions.submit import prepared, with_entries
from drivehouse.queries.errors import explaining_os_errors
from drivehouse.queries.report import Report
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.snapshot import Snapshot
from drivehouse.warehouse.store.transaction import Draft


@contextmanager
def tried(store: Store, outputs: Sequence[Output], placement: Placement) -> Iterator[tuple[Session, Report]]:
    """A session on the warehouse as it would be with these outputs, and what `submit` would say of their rows."""
    base = _readable_from_anywhere(store, store.snapshot())
    with explaining_os_errors("The temporary folder"), tempfile.TemporaryDirectory(prefix="drivehouse-") as folder:
        aside = Store(Path(folder))
        draft = Draft(aside, base, aside.root / "scratch", placement.notify)
        for each in (aside.data_folder, draft.scratch):
            each.mkdir()
        entries, baselines = prepared(draft, outputs, placement)
        contents = with_entries(base, entries, baselines)
        said = report.report_of(aside, entries, replace(base, submissions=()), contents)
        with Session(aside, contents) as session:
            session.provenance += ", with output that is not stored in it"
            # No rows are left to query.
            yield session, Report(said.rows, [note for note in said.notes if "drivehouse sql" not in note])


def _readable_from_anywhere(store: Store, snapshot: Snapshot) -> Snapshot:
    """With absolute paths, which any store's root leaves as they are."""

    def located(owner: Any) -> Any:
        files = tuple(replace(file, path=str(store.root / file.path)) for file in owner.files)
        scores = {"scores": located(owner.scores)} if getattr(owner, "scores", None) else {}
        return replace(owner, files=files, **scores)

    return replace(
        snapshot,
        datasets=tuple(map(located, snapshot.datasets)),
        submissions=tuple(map(located, snapshot.submissions)),
        corrections=tuple(map(located, snapshot.corrections)),
    )
