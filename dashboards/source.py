"""What a page reads: one snapshot of the warehouse, with every result cached under that snapshot."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl
import pyarrow as pa
import streamlit as st

from drivehouse.dashboards.query import MATCHING_TABLE, FreeFilter, Query
from drivehouse.warehouse.engine import sandbox
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.media import ImageReader
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.snapshot import Snapshot

_COMMENT_LINE = re.compile(r"^\s*--.*\n", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    store: Store
    snapshot: Snapshot

    @property
    def key(self) -> tuple[object, ...]:
        """A warehouse that is deleted and made again starts at the same number, so its files count too."""
        return str(self.store.root), self.snapshot.number, *(file.path for file in self.snapshot.files())

    def datasets(self, having: str = "frames", *, task: str | None = None) -> list[str]:
        """The datasets with rows in a table, and with a task, by name. Drives come last, having no images."""
        found = (d for d in self.snapshot.datasets if d.rows(having) and task in (None, *d.facts.tasks))
        return [d.name for d in sorted(found, key=lambda d: ("origins" in d.tables, d.name))]

    def lenders(self, name: str) -> list[str]:
        """The datasets whose frames it labels, and which lend it their images and paths."""
        wanted = self.snapshot.dataset(name).facts.borrows_from
        return sorted(dataset.name for dataset in self.snapshot.datasets if dataset.format == wanted)

    @contextmanager
    def session(self, free_filter: FreeFilter | None = None) -> Iterator[Session]:
        """With a free filter, the session has a view of the frames that the sandbox found."""
        with Session(self.store, self.snapshot) as session, session.explaining_errors():
            if free_filter:
                session.connection.register("_matches", _matches(self, free_filter))
                session.connection.execute(
                    f"CREATE VIEW {MATCHING_TABLE} AS SELECT dataset, scene_id, unnest(frames) AS frame FROM _matches"
                )
            yield session

    def rows(self, query: Query) -> pl.DataFrame:
        return _rows(self, query)

    def count(self, query: Query) -> int:
        return int(self.rows(query.total()).item())

    def image(self, dataset: str, reference: str) -> bytes | None:
        reader, lock = _reader(self, dataset)
        with lock:
            return reader.read(reference)


def _key_of(source: Source) -> str:
    return repr(source.key)


BY_SNAPSHOT = {Source: _key_of, Query: repr}
cached = st.cache_data(hash_funcs=BY_SNAPSHOT, max_entries=256, show_spinner="Computing…")  # type: ignore[arg-type]
cached_large = st.cache_resource(hash_funcs=BY_SNAPSHOT, max_entries=8, show_spinner="Running…")  # type: ignore[arg-type]


@cached
def _rows(source: Source, query: Query) -> pl.DataFrame:
    with source.session(query.free_filter) as session:
        query = query.as_run_in(session)
        # A comment that names a view would have the session define it for nothing.
        return pl.DataFrame(session.relation(_COMMENT_LINE.sub("", query.sql), query.parameters).to_arrow_table())


@cached_large
def _matches(source: Source, free_filter: FreeFilter) -> pa.Table:
    return sandbox.matching_frames(source.store, source.snapshot, free_filter.datasets, free_filter.condition)


@cached_large
def _reader(source: Source, dataset: str) -> tuple[ImageReader, threading.Lock]:
    """Kept open, since it remembers zip listings and its place in a video."""
    return ImageReader(source.store.located(source.snapshot.dataset(dataset).media_root)), threading.Lock()
