"""Tells live drafts from dead ones. A draft holds <key>.lock while it runs, and its data folders start with its key."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock

from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.locks import await_lock, lock_if_free

_DRAFTS_NAME = ".drivehouse-drafts"


@contextmanager
def claimed_scratch(store: Store) -> Iterator[Path]:
    """An empty folder whose name is a new draft's key."""
    scratch = store.root / _DRAFTS_NAME / uuid.uuid4().hex[:16]
    scratch.parent.mkdir(exist_ok=True)
    lock = await_lock(scratch.with_suffix(".lock"))
    try:
        scratch.mkdir()
        yield scratch
    finally:
        _clear(scratch, lock)


def clear_dead_drafts(store: Store) -> set[str]:
    """Returns the keys of the live ones. A dead one's data folders are left to vacuum, since it may have committed."""
    live = set()
    for path in (store.root / _DRAFTS_NAME).glob("*.lock"):
        if lock := lock_if_free(path):
            _clear(path.with_suffix(""), lock)
        else:
            live.add(path.stem)
    return live


def unclaimed_folders(store: Store) -> set[Path]:
    """What data/ holds, but for the folders of live drafts."""
    folders = list(store.data_folder.iterdir())  # First, since a draft takes its lock before it makes any.
    live = clear_dead_drafts(store)
    return {folder for folder in folders if folder.name.partition("-")[0] not in live}


def _clear(scratch: Path, lock: BaseFileLock) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):  # Windows cannot remove an open file, and there the release removes it.
        scratch.with_suffix(".lock").unlink()
    lock.release()
