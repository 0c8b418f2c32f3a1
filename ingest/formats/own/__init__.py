"""Your own trajectory set: rows of scene_id, optional frame, future and optional past."""

import hashlib
import os
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from drivehouse.ingest.formats.own.rows import FIELDS, read_rows
from drivehouse.ingest.formats.reader import Identity, Shard, Source, identify_files
from drivehouse.ingest.formats.synthetic_label import is_synthetic
from drivehouse.ingest.parsing.batch import Batch, Fields, Reject
from drivehouse.ingest.parsing.containers import read_batches
from drivehouse.ingest.parsing.conventions import Conventions
from drivehouse.ingest.parsing.inputs import stem_of
from drivehouse.queries.facts import Facts

_LICENCE = "Your own data: its terms are not known to drivehouse"


def source_of_files(
    given: Sequence[Path], files: Sequence[Path], conventions: Conventions, renames: Mapping[str, str]
) -> Source:
    """`given` is what the user named, which `files` were found in."""
    root = Path(os.path.commonpath([file.parent for file in files]))
    location = given[0] if len(given) == 1 else root / " + ".join(sorted(os.path.relpath(each, root) for each in given))
    identify = partial(identify_files, files, repr((conventions, sorted(renames.items()))))
    batches = partial(read_batches, files, _fields(renames))
    synthetic = any(is_synthetic(folder) for folder in {root, *(file.parent for file in files)})
    return _source(stem_of(location), location, root, synthetic, identify, batches, conventions)


def source_of_data(data: Any, conventions: Conventions, renames: Mapping[str, str]) -> Source:
    return source_of_batches(list(read_batches([data], _fields(renames))), conventions)[0]


def source_of_batches(batches: list[Batch], conventions: Conventions) -> tuple[Source, Callable[[], Identity]]:
    """Its images are looked for in the working folder. Having no place, it is known by its contents."""
    fingerprint = hashlib.sha256(pickle.dumps(batches)).hexdigest()
    identify = partial(Identity, fingerprint, repr(conventions))
    location = Path.cwd() / f"(data in memory, {fingerprint[:12]})"
    return _source("", location, Path.cwd(), False, identify, partial(_held, batches), conventions), identify


def _held(batches: list[Batch], reject: Reject) -> Iterable[Batch]:
    return batches


def _fields(renames: Mapping[str, str]) -> Fields:
    return Fields(FIELDS, "future", dict(renames), keeps_others=True)


def _source(
    name: str, location: Path, root: Path, synthetic: bool, identify: Any, batches: Any, conventions: Conventions
) -> Source:
    def plan(scratch: Path) -> list[Shard]:
        return [Shard("rows", identify, partial(read_rows, batches, conventions, scratch))]

    return Source("trajectories", name, location, root, synthetic, Facts(_LICENCE), plan)
