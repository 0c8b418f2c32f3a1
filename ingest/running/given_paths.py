"""Turns the paths given to `ingest` into sources."""

import os
from collections.abc import Mapping, Sequence

from drivehouse.ingest.formats.reader import Source
from drivehouse.ingest.parsing.files import open_input
from drivehouse.ingest.running.discovery import (
    UNFINISHED_SUFFIXES,
    absolute,
    half_downloaded,
    source_of_main_file,
    sources_in,
)
from drivehouse.ingest.running.entry_rules import named_sources
from drivehouse.queries.errors import DrivehouseError, InputError
from drivehouse.warehouse.store.transaction import Notify, ignore_note


def sources_at(
    paths: Sequence[str | os.PathLike[str]],
    name: str | None,
    rate_hz: float | None,
    renames: Mapping[str, str],
    y_right: bool,
    notify: Notify = ignore_note,
) -> list[Source]:
    if not paths:
        raise DrivehouseError("Give at least one path to ingest.")
    has_own_options = rate_hz is not None or bool(renames) or y_right
    found: list[Source] = []
    for path in map(absolute, paths):
        if path.is_dir():
            if has_own_options:
                raise DrivehouseError(f"--rate, --map and --y-right are for a file of your own, not for {path}.")
            found += sources_in(path, notify)
            continue
        if not path.exists() and not path.is_symlink():
            raise InputError(path, "no such file or folder")
        if path.name.endswith(UNFINISHED_SUFFIXES):
            raise half_downloaded(path)
        open_input(path).close()
        if not has_own_options and (source := source_of_main_file(path)):
            found.append(source)
        else:
            # Only this reader needs Arrow's compute functions, which take long to load.
            from drivehouse.ingest.formats import own_trajectories
            from drivehouse.ingest.timed_paths import Timing

            found.append(own_trajectories.source(path, name, Timing(rate_hz, y_right), renames))
    return named_sources(found, name)
