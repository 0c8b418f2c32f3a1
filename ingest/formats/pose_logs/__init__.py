"""Pose logs of your own: a row per moment, with a time, a place in the world, and a heading or a quaternion."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from drivehouse.ingest.formats import own
from drivehouse.ingest.formats.drives.cut import STEP_S, Cut
from drivehouse.ingest.formats.own.rows import FIELDS as OWN_FIELDS
from drivehouse.ingest.formats.pose_logs.rows import CLOCKS, FIELDS
from drivehouse.ingest.formats.reader import Identity, Shard, Source, identify_files
from drivehouse.ingest.formats.sink import Sink
from drivehouse.ingest.parsing.batch import Batch, Fields, Reject
from drivehouse.ingest.parsing.columns import scalars
from drivehouse.ingest.parsing.containers import read_batches
from drivehouse.ingest.parsing.conventions import Y_LEFT, Y_RIGHT, Conventions
from drivehouse.ingest.parsing.inputs import stem_of
from drivehouse.ingest.parsing.point_rows import holds_points
from drivehouse.queries.errors import DrivehouseError, InputError

# Each input's rows, under the scene id of those that state none.
Inputs = Callable[[Reject], Iterable[tuple[str, Iterable[Batch]]]]


def is_pose_log(data: Any, renames: Mapping[str, str]) -> bool:
    """As against trajectories, which may have a row per point too, but then time it from their frame."""
    if not set(renames) <= set(FIELDS):
        return False
    if not set(renames) <= set(OWN_FIELDS):
        return True
    fields = _fields(renames)
    with suppress(DrivehouseError):  # Reading reports it.
        for batch in read_batches([data.head(1000) if hasattr(data, "head") else data], fields, _pass_over):
            clock = next((name for name in CLOCKS if name in batch.columns), None)
            has_rotation = bool(batch.names_of("heading") or "qw" in batch.columns)
            if not holds_points(batch, Fields(OWN_FIELDS, "future")):
                # A log whose x and y have other names is told so, not that it lacks a scene_id.
                return bool(clock and has_rotation and not (batch.names_of("scene_id") or "future" in batch.columns))
            if not (batch.names_of("scene_id") and (batch.names_of("t") or batch.names_of("step"))):
                return bool(clock or has_rotation)
            return clock is not None and 2 * len(scalars(batch.columns[clock])[0].unique()) > max(len(batch), 2)
    return False


def _pass_over(error: InputError) -> None:
    """For a bad row, which reading will meet again."""


def source_of_files(
    given: Sequence[Path], files: Sequence[Path], conventions: Conventions, renames: Mapping[str, str]
) -> Source:
    place = own.source_of_files(given, files, conventions, {})
    stems = Counter(map(stem_of, files))
    names = {
        file: stem_of(file)
        if stems[stem_of(file)] == 1
        else (file.parent / stem_of(file)).relative_to(place.root).as_posix()
        for file in files
    }
    identify = partial(identify_files, files, repr((conventions, sorted(renames.items()), list(names.values()))))
    return _source(place, identify, partial(_of_files, names, _fields(renames)), conventions, Cut())


def source_of_data(data: Any, name: str, conventions: Conventions, renames: Mapping[str, str]) -> Source:
    batches = list(read_batches([data], _fields(renames)))
    place, identify = own.source_of_batches(batches, conventions)
    return _source(place, identify, partial(_held, name, batches), conventions, Cut())


def _fields(renames: Mapping[str, str]) -> Fields:
    for axis in "xy":
        if re.fullmatch(r"(gps_)?(lat|latitude|lon|lng|longitude)(_deg)?", renames.get(axis, "").lower()):
            raise DrivehouseError(
                f"--map {axis}={renames[axis]}: a pose log is in metres. Project it first, as to UTM."
            )
    return Fields(FIELDS, "x", dict(renames), keeps_others=True)


def _of_files(names: Mapping[Path, str], fields: Fields, reject: Reject) -> Iterator[tuple[str, Iterable[Batch]]]:
    return ((name, read_batches([file], fields, reject)) for file, name in names.items())


def _held(name: str, batches: list[Batch], reject: Reject) -> list[tuple[str, Iterable[Batch]]]:
    return [(name, batches)]


def _source(
    place: Source, identify: Callable[[], Identity], inputs: Inputs, conventions: Conventions, cut: Cut
) -> Source:
    if conventions.rate_hz or conventions.points != "positions" or conventions.axes not in (Y_LEFT, Y_RIGHT):
        raise DrivehouseError(
            "--rate, --points, --x-right and --x-left do not apply to a pose log, whose rows are places in the world "
            "at their own times. --every, --past and --future say how it is cut."
        )
    shard = Shard(f"poses {cut}", identify, partial(_read, inputs, conventions, cut))
    facts = replace(place.facts, horizon_s=cut.future_s, rate_hz=1 / STEP_S)
    with_cut = partial(_source, place, identify, inputs, conventions)
    return replace(place, format="pose_log", facts=facts, plan=lambda scratch: [shard], with_cut=with_cut)


def _read(inputs: Inputs, conventions: Conventions, cut: Cut, sink: Sink) -> None:
    from drivehouse.ingest.formats.pose_logs.scenes import read_scenes  # It loads SciPy, which takes long.

    read_scenes(inputs(sink.reject), conventions, cut, sink)
