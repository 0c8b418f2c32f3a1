"""File locks that the system releases when their holder dies."""

import errno
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from drivehouse.queries.errors import DrivehouseError

_UNSUPPORTED = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP}


def lock_if_free(path: Path) -> BaseFileLock | None:
    """The lock, held; None if another holds it."""
    try:
        return await_lock(path, blocking=False)
    except Timeout:
        return None


def await_lock(path: Path, *, blocking: bool = True) -> BaseFileLock:
    # The soft fallback takes any file of that name for a live holder, and would wait for ever.
    lock = FileLock(path, fallback_to_soft=False, thread_local=False)
    try:
        lock.acquire(blocking=blocking)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        raise DrivehouseError(
            f"Cannot lock {path}: its file system does not support flock ({error.strerror}), which keeps writers "
            "apart. Write to a local disk and copy the folder, or mount with locks (on Lustre, -o flock)."
        ) from None
    return lock
