"""The warehouse folder, as its readers see it. They take no lock and create nothing."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.store.snapshot import DataFile, Snapshot, read_snapshot

MARKER_NAME = "DRIVEHOUSE"
_SNAPSHOT_NAME = re.compile(r"\d{6,}\.json")
# What file managers and fresh volumes leave in a folder that its owner thinks is empty.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", ".gitkeep"}


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None = None) -> "Store":
        """The warehouse in `folder`, else in $DRIVEHOUSE_DIR, else in ./lake."""
        return cls(resolved(folder or os.environ.get("DRIVEHOUSE_DIR") or "lake"))

    @property
    def snapshots_folder(self) -> Path:
        return self.root / "snapshots"

    @property
    def data_folder(self) -> Path:
        return self.root / "data"

    @property
    def catalog_path(self) -> Path:
        return self.root / "catalog.duckdb"

    def snapshot_path(self, number: int) -> Path:
        return self.snapshots_folder / f"{number:06d}.json"

    def portable(self, path: Path) -> str:
        """How a snapshot records a source: relative if it lies within the warehouse, as the demo's do."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)

    def located(self, recorded: str) -> Path:
        return self.root / recorded

    def require_warehouse(self) -> None:
        """Accept a warehouse or an empty folder, and refuse anything else."""
        if not self.root.is_dir():
            raise DrivehouseError(
                f"No warehouse at {self.root}. Name its folder with -w, or make one with "
                "`drivehouse ingest PATH` or `drivehouse demo`."
            )
        names = {entry.name for entry in self.root.iterdir()} - _LITTER
        if names and MARKER_NAME not in names:
            raise DrivehouseError(
                f"{self.root} holds other things and is not a warehouse. Give -w a warehouse, or a new or empty folder."
            )

        if self.data_folder.is_dir() and not self.snapshots_folder.is_dir():  # They are made in the other order.
            raise DrivehouseError(f"{self.snapshots_folder} is missing, as after an unfinished copy. Copy it again.")

    def numbers(self) -> list[int]:
        self.require_warehouse()
        paths = self.snapshots_folder.glob("*.json")
        return sorted(int(path.stem) for path in paths if _SNAPSHOT_NAME.fullmatch(path.name))

    def snapshot(self, number: int | None = None) -> Snapshot:
        """The numbered snapshot, or the current one: the highest."""
        numbers = self.numbers()
        if number is None:
            return read_snapshot(self.snapshot_path(numbers[-1])) if numbers else Snapshot()
        if number not in numbers:
            raise DrivehouseError(f"No snapshot {number}. `drivehouse history` lists those that are kept.")
        return read_snapshot(self.snapshot_path(number))

    def fault_of(self, file: DataFile) -> str | None:
        """Say what is wrong with a data file, reading all of it; None if it is as written."""
        path = self.root / file.path
        if not path.is_file():
            return "missing"
        if path.stat().st_size != file.size_bytes or file_sha256(path) != file.sha256:
            return "damaged"
        return None


def resolved(path: str | os.PathLike[str]) -> Path:
    """The absolute path without links, provided that a snapshot and SQL can hold it as text."""
    try:
        whole = Path(path).expanduser().resolve()
        str(whole).encode()
    except UnicodeError:
        raise DrivehouseError(f"The path {os.fsencode(path)!r} is not valid UTF-8. Rename it.") from None
    except (RuntimeError, ValueError) as error:
        raise DrivehouseError(f"Cannot use the path {os.fspath(path)!r}: {error}") from None
    return whole


def file_sha256(path: Path) -> str:
    import hashlib  # Loading OpenSSL is a tenth of a short query's time.

    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
