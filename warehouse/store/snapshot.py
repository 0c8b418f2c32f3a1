"""A snapshot: the JSON file that says what a warehouse holds at one moment."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from drivehouse.queries.errors import DrivehouseError, unknown_name
from drivehouse.queries.facts import Facts, HeldOutScenes, Task
from drivehouse.warehouse.store.migrations import from_format_1, with_stored_roles

FORMAT_VERSION = 2


@dataclass(frozen=True)
class DataFile:
    table: str
    path: str  # Relative to the warehouse, with forward slashes, so that the folder can move.
    rows: int
    size_bytes: int
    sha256: str


@dataclass(frozen=True)
class Scores:
    """Stored scores. They are read only while `key` is that of the truth and the metrics at hand."""

    key: str
    files: tuple[DataFile, ...]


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
    scores: Scores | None = None  # The baselines'.

    @property
    def tables(self) -> set[str]:
        """Those in which it has rows."""
        return {file.table for file in self.files}

    def rows(self, table: str) -> int:
        return sum(file.rows for file in self.files if file.table == table)

    def paths(self, root: Path, table: str) -> list[Path]:
        return [root / file.path for file in self.files if file.table == table]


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
    misread: str | None = None  # Another reading that fits the truth far better, since the truth changed.
    as_is: bool = False
    earlier_truth: str | None = None  # A digest of the truth that it was made for, if that has changed since.
    scores: Scores | None = None
    fields: dict[str, str | int | float] = field(default_factory=dict, hash=False)  # Such as method, seed, step.

    @property
    def key(self) -> tuple[str, str, str, str | None]:
        return self.model, self.dataset, self.task, self.variant


@dataclass(frozen=True)
class Annotation:
    """One column that a user has added to a dataset. It is kept apart from the dataset, so an ingest keeps it."""

    dataset: str
    name: str
    type: str  # In SQL.
    source: str
    files: tuple[DataFile, ...]
    is_tag: bool = False  # A frame without a value is then false.


@dataclass(frozen=True)
class Saved:
    """A user's view or macro, as the parts of its CREATE statement."""

    name: str
    kind: str  # view, macro or table macro.
    parameters: str  # For a view, the names of its columns, if it states them.
    body: str


@dataclass(frozen=True)
class Snapshot:
    number: int = 0
    created: str = ""
    action: str = ""
    datasets: tuple[Dataset, ...] = ()
    submissions: tuple[Submission, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    saved: tuple[Saved, ...] = ()

    @property
    def is_synthetic(self) -> bool:
        return any(dataset.synthetic for dataset in self.datasets)

    def dataset(self, name: str) -> Dataset:
        for dataset in self.datasets:
            if dataset.name == name:
                return dataset
        raise unknown_name("dataset", name, (dataset.name for dataset in self.datasets))

    def files(self, table: str | None = None) -> Iterator[DataFile]:
        scored: tuple[Dataset | Submission, ...] = (*self.datasets, *self.submissions)
        groups = [owner.files for owners in self._owners() for owner in owners]
        groups += [owner.scores.files for owner in scored if owner.scores]
        return (file for group in groups for file in group if table in (None, file.table))

    def _owners(self) -> tuple[tuple[Dataset | Submission | Annotation, ...], ...]:
        return self.datasets, self.submissions, self.annotations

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
        if version == 1:
            stored = from_format_1(stored)
        datasets = [Dataset(facts=_facts(entry.pop("facts")), **_with_files(entry)) for entry in stored["datasets"]]
        if version == 1:
            root = path.parent.parent
            datasets = [replace(d, facts=with_stored_roles(d.facts, d.paths(root, "scenes"))) for d in datasets]
        return Snapshot(
            number=stored["number"],
            created=stored["created"],
            action=stored["action"],
            datasets=tuple(datasets),
            submissions=tuple(Submission(**_with_files(entry)) for entry in stored["submissions"]),
            annotations=tuple(Annotation(**_with_files(entry)) for entry in stored["annotations"]),
            saved=tuple(Saved(**entry) for entry in stored["saved"]),
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DrivehouseError(
            f"{path} is damaged ({error}). Put back a good copy; or move it away, and `drivehouse restore` an earlier "
            "snapshot."
        ) from None


def _facts(stored: dict[str, Any]) -> Facts:
    stored["tasks"] = {
        name: Task(**task | {"variants": tuple(task["variants"])}) for name, task in stored["tasks"].items()
    }
    stored["held_out_scenes"] = tuple(HeldOutScenes(**scenes) for scenes in stored.get("held_out_scenes", ()))
    if stored.get("image_size_px"):
        stored["image_size_px"] = tuple(stored["image_size_px"])
    return Facts(**stored)


def _with_files(entry: dict[str, Any]) -> dict[str, Any]:
    scores = {"scores": Scores(**_with_files(entry["scores"]))} if entry.get("scores") else {}
    return entry | {"files": tuple(DataFile(**file) for file in entry["files"])} | scores
