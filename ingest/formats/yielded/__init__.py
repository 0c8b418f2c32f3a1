"""`@drivehouse.reader`: makes a Reader of a function that takes one file, and yields rows of the public tables."""

import importlib
import inspect
import sys
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, fields
from functools import cache, partial
from pathlib import Path
from typing import Any

from drivehouse.ingest.formats.reader import Identity, Reader, Shard, Source, bucket_of, identify_by_size
from drivehouse.ingest.formats.sink import Sink
from drivehouse.ingest.formats.synthetic_label import is_synthetic
from drivehouse.ingest.formats.yielded.finding import Found, Pattern
from drivehouse.ingest.parsing.conventions import Conventions
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.queries import plugins
from drivehouse.queries.errors import DrivehouseError, unknown_name
from drivehouse.queries.facts import Facts
from drivehouse.warehouse.schema import SURROUNDINGS

ReadFunction = Callable[..., Iterable[tuple[str, Any]]]

OPTIONS = ("every", "past", "future", "splits", "origin")  # Those of ingest that a function may take.
_BUILT_IN = "drivehouse."  # Such readers report bad input themselves, and need no pandas, which is slow to load.
_FILES_PER_SHARD, _MAX_SHARDS = 64, 256


def reader(
    files: str,
    *,
    name: str | None = None,
    version: int | None = None,
    also_reads: Sequence[str] = (),
    detect: Callable[[Path], bool] | None = None,
    media_folders: Sequence[str] = (),
    rate: float | None = None,
    **facts: Any,
) -> Callable[[ReadFunction], "FunctionReader"]:
    """Make a function the reader of a dataset: `ingest` calls it with each file that matches the pattern `files`.

    The function yields pairs of a table's name and its rows, as a data frame, a dict of columns or a list of dicts.
    `rate` is the points per second of paths without times. Further keywords, such as `licence` and `family`, are the
    dataset's facts. docs/readers.md has the rest.
    """
    if not isinstance(files, str):
        raise DrivehouseError('@drivehouse.reader takes the pattern of its files, as in @drivehouse.reader("*.xml").')
    require_fact_names(facts)
    facts = {"licence": "Not stated by its reader", "rate_hz": Conventions(rate).rate_hz} | facts
    patterns = [[given] if isinstance(given, str) else given for given in (also_reads, media_folders)]
    declaration = Declaration(Pattern(files), version, tuple(patterns[0]), detect, tuple(patterns[1]), Facts(**facts))
    return lambda function: FunctionReader(name or function.__name__, function, declaration)


def require_fact_names(names: Iterable[str]) -> None:
    known = [fact.name for fact in fields(Facts)]
    for name in set(names).difference(known):
        raise unknown_name("fact of a dataset", name, known)


@dataclass(frozen=True)
class Declaration:
    """What the decorator was given."""

    files: Pattern
    version: int | None
    also_reads: tuple[str, ...]
    detect: Callable[[Path], bool] | None
    media_folders: tuple[str, ...]
    facts: Facts


class FunctionReader(Reader):
    def __init__(self, name: str, function: ReadFunction, declaration: Declaration) -> None:
        super().__init__(name, (declaration.files.text,), self._detect)
        self.function, self.declaration = function, declaration
        self._parameters = list(inspect.signature(function).parameters.values())[1:]
        for parameter in self._parameters:
            if parameter.default is parameter.empty and parameter.name not in ("root", "files"):
                raise DrivehouseError(
                    f"The reader {name} takes its file, and perhaps root and files. Give {parameter.name} a default."
                )

    def __call__(self, *arguments: Any, **keywords: Any) -> Iterable[tuple[str, Any]]:
        return self.function(*arguments, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker loads the reader's module itself, since what a module holds, such as a cache, may not pickle."""
        module, attribute = self.function.__globals__, self.function.__name__
        if module.get(attribute) is not self or module["__name__"] == "__main__":
            return FunctionReader, (self.name, self.function, self.declaration)
        if module["__name__"] in sys.modules:
            return _imported, (module["__name__"], attribute)
        return _loaded, (module["__file__"], self.name)

    def is_main_file(self, file: Path) -> bool:
        return self.declaration.files.of_file(file) is not None

    def source_of_file(self, file: Path) -> Source | None:
        return self._confirmed(self.declaration.files.of_file(file))

    def tables_of(self, file: Path, given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """Call the function with those of `given` that it takes."""
        with self._blamed():
            yielded = self.function(file, **{p.name: given[p.name] for p in self._parameters if p.name in given})
            yield from yielded.items() if isinstance(yielded, Mapping) else yielded

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        """A plug-in's exception is a fault of the file that it was reading, and names the plug-in's line."""
        if self.function.__module__.startswith(_BUILT_IN):
            yield
            return
        try:
            with plugins.blaming(f"the reader {self.name}"):
                yield
        except plugins.PluginError as error:
            if isinstance(error.__cause__, DrivehouseError):
                raise error.__cause__ from None
            if isinstance(error.__cause__, MemoryError | ImportError):
                raise
            raise BadValueError(str(error)) from error.__cause__

    def _detect(self, folder: Path, names: set[str]) -> Source | None:
        return self._confirmed(self.declaration.files.in_folder(folder, names))

    def _confirmed(self, found: Found | None) -> Source | None:
        if found and self.declaration.detect:
            with plugins.blaming(f"The reader {self.name}, given {found.files[0]},"):
                found = found if self.declaration.detect(found.files[0]) else None
        return self._source(found, {}) if found else None

    def _source(self, found: Found, options: Mapping[str, Any]) -> Source:
        pattern = self.declaration.files
        return Source(
            format=self.name,
            name=self.name,
            location=found.location,
            root=found.root,
            synthetic=is_synthetic(found.root),
            facts=self.declaration.facts,
            plan=partial(self._plan, found, options),
            version=self.declaration.version,
            own_folders=(*found.folders, *self.declaration.media_folders),
            also_reads=self.declaration.also_reads,
            resumable=self.declaration.version is not None,
            tables_to_check=("scenes", *SURROUNDINGS),  # All other rows of a scene come from its one file.
            options=tuple(parameter.name for parameter in self._parameters if parameter.name in OPTIONS),
            with_options=partial(self._source, found),
            with_folders=lambda places: self._source(pattern.at_all(found.root, places), options),
        )

    def _plan(self, found: Found, options: Mapping[str, Any], scratch: Path) -> list[Shard]:
        """A file's shard follows from its name, so a few more files leave most shards as they were."""
        buckets = min(_MAX_SHARDS, max(2, 2 ** (len(found.files) // _FILES_PER_SHARD).bit_length()))
        shards: dict[int, list[Path]] = defaultdict(list)
        for file in found.files:
            shards[bucket_of(file.relative_to(found.root).as_posix(), buckets)].append(file)
        others = _identify(found.root, sorted(f for p in self.declaration.also_reads for f in found.root.glob(p)), "")
        given = {"root": found.root, **options}
        if any(parameter.name == "files" for parameter in self._parameters):
            given["files"] = found.files
        # Without a version, nothing tells whether the function, or a file that it opens, has changed.
        stamp = repr((given, others, uuid.uuid4() if self.declaration.version is None else None))
        return [
            Shard(
                f"{bucket} of {buckets}",
                partial(_identify, found.root, files, stamp, others.size_bytes // len(shards)),
                partial(_read, self, files, given),
            )
            for bucket, files in sorted(shards.items())
        ]


def _identify(root: Path, files: list[Path], stamp: str, other_bytes: int = 0) -> Identity:
    own = identify_by_size({file.relative_to(root).as_posix(): file for file in files}, stamp)
    return Identity(own.fingerprint, own.stamp, own.size_bytes + other_bytes)


def _read(reader: FunctionReader, files: list[Path], given: Mapping[str, Any], sink: Sink) -> None:
    from drivehouse.ingest.formats.yielded.parts import Parts  # It loads Arrow's compute functions.

    parts = Parts(reader.name, reader.declaration.facts, sink)
    for file in files:
        parts.add(file, reader.tables_of(file, given))
    parts.finish()


def _imported(module: str, attribute: str) -> Any:
    with nullcontext() if module.startswith(_BUILT_IN) else plugins.blaming(f"On a worker, the plug-in {module}"):
        return getattr(importlib.import_module(module), attribute)


@cache
def _loaded(file: str, name: str) -> Reader:
    return next(found for found in plugins.in_files([file], Reader) if found.name == name)
