"""A snapshot: the JSON file that says what a warehouse holds at one moment."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from drivehouse.queries.errors import DrivehouseError, unknown_name

FORMAT_VERSION = 1


@dataclass(frozen=True)
class DataFile:
    table: str
    path: str  # Relative to the warehouse, with forward slashes, so that the folder can move.
    rows: int
    size_bytes: int
    sha256: str


@dataclass(frozen=True)
class Facts:
    """What a reader declares about its dataset."""

    licence: str
    use_limits: str = ""
    horizon_s: float | None = None
    rate_hz: float | None = None
    published: dict[str, int] = field(default_factory=dict)  # Counts on the card, by measure.
    fields: dict[str, str] = field(default_factory=dict)  # Keys of frames.extra that samples shows, with types.


@dataclass(frozen=True)
class Dataset:
    name: str
    format: str
    source: str  # The folder or file that was ingested; see Store.located.
    media_root: str  # The folder that image references start from.
    fingerprint: str
    synthetic: bool
    facts: Facts
    files: tuple[DataFile, ...]

    def rows(self, table: str) -> int:
        return sum(file.rows for file in self.files if file.table == table)


@dataclass(frozen=True)
class Submission:
    model: str
    dataset: str
    task: str
    variant: str | None
    source: str
    fingerprint: str | None
    files: tuple[DataFile, ...]
    modes: int | None = None
    made_for: str | None = None
    warning: str | None = None

    @property
    def key(self) -> tuple[str, str, str, str | None]:
        return self.model, self.dataset, self.task, self.variant


@dataclass(frozen=True)
class Corrections:
    dataset: str
    source: str
    files: tuple[DataFile, ...]


@dataclass(frozen=True)
class Snapshot:
    number: int = 0
    created: str = ""
    action: str = ""
    datasets: tuple[Dataset, ...] = ()
    submissions: tuple[Submission, ...] = ()
    corrections: tuple[Corrections, ...] = ()

    @property
    def is_synthetic(self) -> bool:
        return any(dataset.synthetic for dataset in self.datasets)

    def dataset(self, name: str) -> Dataset:
        for dataset in self.datasets:
            if dataset.name == name:
                return dataset
        raise unknown_name("dataset", name, (dataset.name for dataset in self.datasets))

    def files(self, table: str | None = None) -> Iterator[DataFile]:
        groups = [owner.files for owners in self._owners() for owner in owners]
        return (file for group in groups for file in group if table in (None, file.table))

    def _owners(self) -> tuple[tuple[Dataset | Submission | Corrections, ...], ...]:
        return self.datasets, self.submissions, self.corrections

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT_VERSION, **asdict(self)}, indent=1)


def read_snapshot(path: Path) -> Snapshot:
    try:
        stored = json.loads(path.read_bytes())
        version = stored.pop("format")
        if version > FORMAT_VERSION:
            raise DrivehouseError(
                f"{path} has warehouse format {version}, and this drivehouse reads up to format "
                f"{FORMAT_VERSION}. Upgrade drivehouse to open it."
            )
        return Snapshot(
            number=stored["number"],
            created=stored["created"],
            action=stored["action"],
            datasets=tuple(
                Dataset(facts=Facts(**entry.pop("facts")), **_with_files(entry)) for entry in stored["datasets"]
            ),
            submissions=tuple(Submission(**_with_files(entry)) for entry in stored["submissions"]),
            corrections=tuple(Corrections(**_with_files(entry)) for entry in stored["corrections"]),
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DrivehouseError(
            f"{path} is damaged ({error}). Move it away to return to the snapshot before it."
        ) from None


def _with_files(entry: dict[str, Any]) -> dict[str, Any]:
    return entry | {"files": tuple(DataFile(**file) for file in entry["files"])}
