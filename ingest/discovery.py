"""Finds the datasets at a path: a dataset's folder, a parent of several, or a dataset's main file."""

import os
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from drivehouse.ingest.formats import READERS
from drivehouse.ingest.source import Reader, Source, is_litter
from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.store import MARKER_NAME

_MAX_DEPTH = 6  # A Hugging Face cache keeps a dataset three folders down; this leaves room around it.
UNFINISHED_SUFFIXES = (".part", ".partial", ".crdownload", ".incomplete", ".download", ".aria2")


def absolute(path: str | os.PathLike[str]) -> Path:
    """Resolve a path, but keep a file's own name: in a Hugging Face cache it links to a nameless blob."""
    given = Path(path).expanduser()
    return given.resolve() if given.is_dir() else given.parent.resolve() / given.name


def source_of_main_file(file: Path) -> Source | None:
    """The dataset that `file` is a main file of, if it is one."""
    for reader in READERS:
        is_main = any(fnmatch(file.name, pattern) for pattern in reader.main_files)
        if is_main and (source := _enclosing_source(reader, file)):
            return source
    return None


def _enclosing_source(reader: Reader, file: Path) -> Source | None:
    for folder in file.parents[: _MAX_DEPTH + 2]:
        if source := reader.detect(folder, _names(folder)):
            if not source.location.is_file() or source.location == file:
                return source
            return reader.detect(folder, _names(folder) - {source.location.name})
    return None


def sources_in(folder: Path) -> list[Source]:
    sources = list(_search(folder, _MAX_DEPTH, set()))
    if sources:
        return sources
    names = sorted(_names(folder))
    if unfinished := [name for name in names if name.endswith(UNFINISHED_SUFFIXES)]:
        raise DrivehouseError(f"{folder / unfinished[0]} is half-downloaded. Finish the download first.")
    if archives := [name for name in names if name.endswith((".zip", ".tar", ".tar.gz", ".tgz", ".7z"))]:
        raise DrivehouseError(f"No dataset found in {folder}. If it is in {archives[0]}, unpack that first.")
    expected = ", ".join(reader.main_files[0] for reader in READERS)
    raise DrivehouseError(
        f"No dataset found in {folder}: it and its subfolders hold none of {expected}. "
        "For your own trajectories, give the file itself, with --name and --rate."
    )


def _search(folder: Path, depth_left: int, seen: set[Path]) -> Iterator[Source]:
    if folder in seen:
        return
    seen.add(folder)
    names = _names(folder)
    found = [source for reader in READERS if (source := reader.detect(folder, names))]
    yield from found
    if depth_left == 0 or (MARKER_NAME in names and depth_left < _MAX_DEPTH):
        return
    # A dataset's own folders can hold millions of files, but another dataset may lie beside them.
    owned = {name for source in found for name in source.own_folders}
    for name in sorted(names):
        if not any(fnmatch(name, pattern) for pattern in owned) and (folder / name).is_dir():
            yield from _search((folder / name).resolve(), depth_left - 1, seen)


def _names(folder: Path) -> set[str]:
    try:
        return {entry.name for entry in os.scandir(folder) if not is_litter(entry.name)}
    except PermissionError:
        return set()
