"""Writing to a warehouse: take the writers' lock, add files, then swap in the next snapshot."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from drivehouse.queries.errors import DrivehouseError, explaining_os_errors
from drivehouse.warehouse.engine.session import write_catalog
from drivehouse.warehouse.store.folder import MARKER_NAME, Store
from drivehouse.warehouse.store.snapshot import Snapshot

Notify = Callable[[str], None]

# Only folders with such a name are ever removed from data/.
DATA_FOLDER_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{12}")
_SCRATCH_NAME = ".drivehouse-scratch"


def ignore_note(note: str) -> None:
    """The default for callers that want no progress notes."""


def sync(path: Path) -> None:
    """Force a file, or a folder's entries, to disk."""
    if path.is_dir() and os.name == "nt":
        return  # Windows cannot open a folder.
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def new_data_folder(store: Store, key: str = "0" * 16) -> Path:
    """A folder that no other write shares. `key` lets a later ingest find a finished shard."""
    folder = store.data_folder / f"{key[:16]}-{uuid.uuid4().hex[:12]}"
    folder.mkdir()
    return folder


@dataclass(frozen=True)
class Transaction:
    store: Store
    base: Snapshot
    scratch: Path  # Emptied when the transaction ends; on the warehouse's file system, so workers see it.
    notify: Notify

    def new_folder(self) -> Path:
        return new_data_folder(self.store)

    def commit(self, contents: Snapshot, action: str) -> Snapshot:
        """Make `contents` the current snapshot. Everything that can run out of disk comes before the swap."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        snapshot = replace(contents, number=self.base.number + 1, created=now, action=action)
        try:
            self._stage_catalog(snapshot)
        except DrivehouseError:
            # Damaged files are mended one write at a time, and no catalog can be built until the last.
            if not any(map(self.store.fault_of, snapshot.files())):
                raise
            self.store.catalog_path.unlink(missing_ok=True)
            self.notify("Some data files are damaged, so there is no catalog.duckdb for now. Run `drivehouse check`.")
        staged = self.scratch / "snapshot.json"
        staged.write_text(snapshot.to_json(), encoding="utf-8")
        sync(staged)
        sync(self.store.data_folder)
        staged.replace(self.store.snapshot_path(snapshot.number))
        sync(self.store.snapshots_folder)
        _publish_catalog(self.store, self.scratch, snapshot.number)
        return snapshot

    def rebuild_catalog(self) -> None:
        self._stage_catalog(self.base)
        _publish_catalog(self.store, self.scratch, self.base.number)

    def _stage_catalog(self, snapshot: Snapshot) -> None:
        building = self.scratch / "building.duckdb"
        write_catalog(self.store, snapshot, building)
        sync(building)
        building.replace(self.scratch / f"catalog-{snapshot.number}.duckdb")


def _publish_catalog(store: Store, scratch: Path, number: int) -> None:
    staged = scratch / f"catalog-{number}.duckdb"
    if staged.exists():
        # A client's write-ahead log belongs to the catalog that is being replaced.
        store.catalog_path.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        staged.replace(store.catalog_path)


@contextmanager
def writing(
    store: Store, notify: Notify = ignore_note, *, create: bool = False, keep_on_failure: bool = False
) -> Iterator[Transaction]:
    """Hold the writers' lock for a whole write, so that vacuum can never meet one that is running.

    A write that fails takes its files with it. One that is interrupted leaves them for the next to reuse.
    """
    with explaining_os_errors(store.root), _writers_lock(store, notify, create):
        scratch = store.root / _SCRATCH_NAME
        base = store.snapshot()
        _publish_catalog(store, scratch, base.number)  # Left staged by a writer killed just after its swap.
        shutil.rmtree(scratch, ignore_errors=True)
        for folder in (store.snapshots_folder, store.data_folder, scratch):
            folder.mkdir(exist_ok=True)
        folders_before = set(store.data_folder.iterdir())
        try:
            yield Transaction(store, base, scratch, notify)
        except Exception:
            if not keep_on_failure:
                _discard_uncommitted(store, set(store.data_folder.iterdir()) - folders_before)
            raise
        finally:
            _publish_catalog(store, scratch, store.snapshot().number)
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _writers_lock(store: Store, notify: Notify, create: bool) -> Iterator[None]:
    if create and not store.root.exists():
        store.root.mkdir(parents=True, exist_ok=True)
    store.snapshot()  # Refuses a foreign folder or a newer format before anything is written.
    if not (store.root / MARKER_NAME).exists():
        if not create:
            raise DrivehouseError(f"The warehouse at {store.root} is empty. Start with `drivehouse ingest PATH`.")
        (store.root / MARKER_NAME).touch()
    lock = FileLock(store.root / "write.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        notify(f"Waiting for another write to {store.root} to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _discard_uncommitted(store: Store, folders: set[Path]) -> None:
    committed = {(store.root / file.path).parent for file in store.snapshot().files()}
    for folder in folders - committed:
        shutil.rmtree(folder, ignore_errors=True)
