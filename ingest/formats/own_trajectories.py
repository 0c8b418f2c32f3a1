"""Your own trajectory set: rows of scene_id, optional frame, future and optional past."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.ingest.formats.reader import Shard, Source, identify_files
from drivehouse.ingest.formats.sink import Sink
from drivehouse.ingest.formats.synthetic_label import is_synthetic
from drivehouse.ingest.parsing.decoding import extra_json, number_or_none
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.records import ALIASES, Batch, frame_number, is_null, read_batches
from drivehouse.ingest.scalar_fields import ScalarFields
from drivehouse.ingest.timed_paths import Paths, Timing, read_paths
from drivehouse.ingest.waypoints import NO_VALUE
from drivehouse.queries.errors import DrivehouseError, OutsideSourceError
from drivehouse.queries.facts import Facts
from drivehouse.queries.sqltext import Row
from drivehouse.warehouse.media import relative_reference

_SCENE_FIELDS = ("split", "country", "town", "chunk")
_FRAME_FIELDS = ("objective", "difficulty", "image", "speed", "time_s")
FIELDS = ("scene_id", "frame", "future", "past", "t", "past_t", *_SCENE_FIELDS, *_FRAME_FIELDS)
_SPLIT_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}


def source(file: Path, name: str | None, timing: Timing, renames: Mapping[str, str]) -> Source:
    if name is None:
        raise DrivehouseError(
            f"{file} is no main file of a known dataset. To load it as your own trajectory set, give --name, "
            "and --rate unless its rows have times. A model's output goes to `drivehouse submit`."
        )
    stamp = repr((timing.rate_hz, timing.y_right, sorted(renames.items())))
    shard = Shard("rows", partial(identify_files, [file], stamp), partial(_read, file, timing, dict(renames)))
    facts = Facts(licence="Your own data: its terms are not known to drivehouse")
    return Source("trajectories", name, file, file.parent, is_synthetic(file.parent), facts, lambda _: [shard])


def _read(file: Path, timing: Timing, renames: dict[str, str], sink: Sink) -> None:
    reading = _Reading(timing, sink)
    for batch in read_batches(file, renames, FIELDS, sink.reject):
        reading.add(batch)
    reading.finish()


class _Reading:
    def __init__(self, timing: Timing, sink: Sink) -> None:
        self._timing, self._sink = timing, sink
        self._scenes: dict[str, Row] = {}
        self._numbers: dict[str, dict[int, int]] = {}  # The line or row of each scene's frames.
        self._scalars = ScalarFields()
        self._shapes: Counter[tuple[float, float]] = Counter()  # End time and rate of the futures.
        self._starts_m: Counter[str] = Counter()

    def add(self, batch: Batch) -> None:
        future = read_paths(batch, "future", "t", self._timing)
        past = read_paths(batch, "past", "past_t", self._timing, is_past=True)
        known = {name: batch.values(name) for name in ("scene_id", "frame", *_SCENE_FIELDS, *_FRAME_FIELDS)}
        others = {name: batch.values(name) for name in self._scalar_fields(batch)}
        kept, frames = [], []
        for row in range(len(batch)):
            try:
                _require_paths(batch, row, future, past)
                values = {name: column[row] for name, column in known.items()}
                frames.append(self._frame(batch, row, values, {name: v[row] for name, v in others.items()}))
                kept.append(row)
            except (BadValueError, OutsideSourceError) as error:
                self._sink.reject(batch.error(row, str(error)))
        if frames:
            futures = _paths_of(future, kept)
            self._note_shapes(futures)
            self._sink.write_rows("frames", frames)
            key = {name: [frame[name] for frame in frames] for name in ("scene_id", "frame")}
            self._sink.write("trajectories", key | {"past": _paths_of(past, kept), "future": futures})

    def _scalar_fields(self, batch: Batch) -> list[str]:
        aliases = [alias for own in ALIASES if own not in batch.columns for alias in ALIASES[own]]
        names = [name for name in batch.columns if name and name not in (*FIELDS, *aliases)]
        nested = {n for n in names if isinstance(c := batch.columns[n], pa.Array) and pa.types.is_nested(c.type)}
        self._scalars.left_out |= nested
        return [name for name in names if name not in nested]

    def _frame(self, batch: Batch, row: int, known: Row, others: Row) -> Row:
        scene_id, frame = batch.scene_id(known["scene_id"]), frame_number(known["frame"])
        if (first := self._numbers.get(scene_id, {}).get(frame or 0)) is not None:
            remedy = "; give each row of a scene its own frame" if frame is None else ""
            raise BadValueError(f"scene_id and frame repeat those of {batch.unit} {first}{remedy}")
        scene = self._merged_scene(scene_id, known)
        image, difficulty = _text(known["image"]), _text(known["difficulty"])
        columns = {
            "objective": _text(known["objective"]),
            "difficulty": difficulty and difficulty.lower(),
            "image": image and relative_reference(image),
            "speed": _number(known, "speed"),
            "time_s": _number(known, "time_s"),
        }
        scalars = self._scalars.keep(others)
        self._scenes[scene_id] = scene
        self._numbers.setdefault(scene_id, {})[frame or 0] = batch.numbers[row]
        return {"scene_id": scene_id, "frame": frame or 0, "extra": extra_json(scalars)} | columns

    def _merged_scene(self, scene_id: str, known: Row) -> Row:
        stated = {name: _text(known[name]) for name in _SCENE_FIELDS}
        if split := stated["split"]:
            stated["split"] = _SPLIT_SPELLINGS.get(split.lower(), split.lower())
        scene = self._scenes.get(scene_id, {"scene_id": scene_id})
        for name, value in stated.items():
            if value and scene.get(name) not in (None, value):
                raise BadValueError(f"field {name}: {value!r}, but an earlier row of this scene has {scene[name]!r}")
        return scene | {name: value or scene.get(name) for name, value in stated.items()}

    def _note_shapes(self, futures: pa.StructArray) -> None:
        times_s, points = futures.field("t").flatten().to_numpy(), pc.list_value_length(futures.field("t"))
        ends_s = times_s[np.cumsum(points.to_numpy()) - 1]
        rates_hz = points.to_numpy() / ends_s
        self._shapes.update(zip(ends_s.round(3).tolist(), rates_hz.round(4).tolist(), strict=True))
        first_x, first_y, first_t = (pc.list_element(futures.field(name), 0).to_numpy() for name in "xyt")
        first_m = np.hypot(first_x, first_y)
        self._starts_m.update(anchor=int((first_m == 0).sum()), far=int((first_m > 100 * first_t).sum()))

    def finish(self) -> None:
        self._sink.write_rows("scenes", list(self._scenes.values()))
        if not self._shapes:
            return
        # The nominal horizon is the commonest end; of equally common ones, the longest.
        ends: Counter[float] = Counter()
        for (end_s, _), count in self._shapes.items():
            ends[end_s] += count
        horizon_s = max(ends, key=lambda end_s: (ends[end_s], end_s))
        rate_hz = self._timing.rate_hz or self._shapes.most_common(1)[0][0][1]
        self._sink.facts = {"horizon_s": horizon_s, "rate_hz": rate_hz, "fields": self._scalars.types}
        if self._scalars.left_out:
            self._sink.notes.append(
                f"not kept, since they are not scalars: {', '.join(sorted(self._scalars.left_out))}."
            )
        if self._starts_m["anchor"] == ends.total():
            self._sink.notes.append("every future starts at [0, 0]. If that is the anchor point, remove it.")
        if self._starts_m["far"] > ends.total() / 2:
            self._sink.notes.append("the futures look like world coordinates; they must be in the ego frame.")


def _require_paths(batch: Batch, row: int, future: Paths, past: Paths) -> None:
    if "future" not in batch.columns:
        raise batch.missing("future")
    for name, paths in (("future", future), ("past", past)):
        fault = paths.faults.get(row)
        if fault and (name, fault) != ("past", NO_VALUE):
            raise BadValueError(f"field {name}: {fault}")
        if paths.modes_per_row[row] > 1:
            raise BadValueError(f"field {name}: {paths.modes_per_row[row]} paths, where the truth has one")


def _paths_of(paths: Paths, rows: list[int]) -> pa.StructArray:
    positions = np.cumsum(paths.modes_per_row) - 1
    return paths.paths.take(pa.array(positions[rows], mask=paths.modes_per_row[rows] == 0))


def _text(value: Any) -> str | None:
    return None if is_null(value) or isinstance(value, list | dict) else str(value).strip() or None


def _number(known: Row, name: str) -> float | None:
    number = number_or_none(known[name])
    if number is None and _text(known[name]):
        raise BadValueError(f"field {name}: expected a finite number, got {known[name]!r:.80}")
    return number
