"""Checks all that a reader yields for one file, and only then writes it. So a bad file leaves nothing behind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.ingest.formats.own.rows import shapes_of
from drivehouse.ingest.formats.sink import Sink
from drivehouse.ingest.formats.yielded import require_fact_names
from drivehouse.ingest.formats.yielded.rules import with_rules_applied
from drivehouse.ingest.formats.yielded.suspicions import Suspicions
from drivehouse.ingest.formats.yielded.typed import YIELDED_TABLES, as_arrow, require, typed_table
from drivehouse.ingest.parsing.columns import codes_of, mask
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.queries.errors import DrivehouseError, InputError, unknown_name
from drivehouse.queries.facts import Facts, Task
from drivehouse.warehouse.engine.field_columns import joined_fields
from drivehouse.warehouse.schema import SURROUNDINGS, TABLES
from drivehouse.warehouse.store.parquet import arrow_schema, as_table

Tables = dict[str, pa.Table]

_ROWS = 50_000  # Of the files that are checked together.
_BY_PIECE = {"trajectories", *SURROUNDINGS}  # Their rows bear on each other within a piece, or within a file.


@dataclass(frozen=True)
class _Yielded:
    """All that a reader gave for one file."""

    file: Path
    pieces: Mapping[str, list[pa.Table]]  # By table.
    facts: dict[str, Any]
    notes: list[Any]

    @cached_property
    def rows(self) -> int:
        return sum(len(piece) for own in self.pieces.values() for piece in own)

    @cached_property
    def is_self_contained(self) -> bool:
        """Whether the checks find the same in it alone as among other files."""
        if self.facts or _BY_PIECE & self.pieces.keys() or not self.pieces.keys() >= {"scenes", "frames"}:
            return False
        pieces = chain(*self.pieces.values())
        if not all("scene_id" in piece.column_names and piece["scene_id"].type == pa.string() for piece in pieces):
            return False
        ids = {name: set(chain(*map(_scene_ids, own))) for name, own in self.pieces.items()}
        return all(own <= ids["scenes"] for own in ids.values())


def _scene_ids(piece: pa.Table) -> list[str | None]:
    return list(piece["scene_id"].unique().to_pylist())


class Parts:
    """The files of one shard. Small ones are checked together, since a check of few rows is mostly overhead."""

    def __init__(self, reader: str, declared: Facts, sink: Sink) -> None:
        self._reader, self._declared, self._sink = reader, declared, sink
        self._files_by_scene: dict[str, Path] = {}
        self._waiting: list[_Yielded] = []
        self._suspicions = Suspicions(sink)

    def add(self, file: Path, yielded: Iterable[tuple[str, Any]]) -> None:
        with self._sink.rejecting(file):
            try:
                self._waiting.append(self._gathered(file, yielded))
            except Exception:
                self._flush()  # An earlier file's fault comes first.
                raise
        if sum(own.rows if own.is_self_contained else _ROWS for own in self._waiting) >= _ROWS:
            self._flush()

    def finish(self) -> None:
        self._flush()
        self._suspicions.finish()

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if len(waiting) > 1 and waiting[-1].is_self_contained:
            with suppress(BadValueError):  # Alone, each file tells its own fault.
                return self._store(waiting)
        for yielded in waiting:
            with self._sink.rejecting(yielded.file):
                self._store([yielded])
        return None

    def _gathered(self, file: Path, yielded: Iterable[tuple[str, Any]]) -> _Yielded:
        given: dict[str, list[Any]] = defaultdict(list)
        for pair in yielded:
            if (name := self._name_in(pair)) in ("facts", "notes"):
                given[name].append(pair[1])
                continue
            with self._blaming(f"{name}: "):
                if len(rows := as_arrow(pair[1])):
                    given[name].append(rows)
        facts = {name: value for stated in given.pop("facts", []) for name, value in stated.items()}
        require_fact_names(facts)
        for row in (row for rows in given.pop("rejects", []) for row in rows.to_pylist()):
            self._sink.reject(InputError(row.get("file") or file, str(row.get("reason")), row.get("line")))
        notes = given.pop("notes", [])
        return _Yielded(file, dict(given), facts, notes)

    @contextmanager
    def _blaming(self, place: str = "") -> Iterator[None]:
        try:
            yield
        except BadValueError as error:
            raise BadValueError(f"from the reader {self._reader}, {place}{error}") from None

    def _store(self, files: Sequence[_Yielded]) -> None:
        pieces: dict[str, list[pa.Table]] = defaultdict(list)
        for name, own in (pair for yielded in files for pair in yielded.pieces.items()):
            pieces[name] += own
        with self._blaming():
            tables, fields = self._checked(pieces, files[0].facts.get("rate_hz") or self._declared.rate_hz)
        for yielded in files:
            for note in yielded.notes:
                self._sink.count(*map(str, note if isinstance(note, tuple) else (note, yielded.file.name)))
        if "trajectories" in tables:
            paths, frames = tables["trajectories"], tables["frames"]
            speeds = frames["speed"].to_numpy()[_places_among(paths, frames, _key_of("frames"))]
            self._suspicions.add(files[-1].file.name, paths["future"].combine_chunks(), speeds)
        if tables:
            counts = [sum(map(len, yielded.pieces["scenes"])) for yielded in files[:-1]]
            origins = chain(*map(repeat, (yielded.file for yielded in files), counts), repeat(files[-1].file))
            self._files_by_scene.update(zip(tables["scenes"]["scene_id"].to_pylist(), origins, strict=False))
            self._write(tables, fields, files[0].facts)

    def _name_in(self, pair: object) -> str:
        if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], str)):
            raise DrivehouseError(
                f"The reader {self._reader} yielded a {type(pair).__name__}. Yield a table's name and its rows, as in: "
                'yield "frames", rows'
            )
        if pair[0] not in (known := (*YIELDED_TABLES, "facts", "notes", "rejects")):
            raise unknown_name(f"table for the reader {self._reader} to yield", pair[0], known)
        return pair[0]

    def _checked(self, pieces: Mapping[str, list[pa.Table]], rate_hz: float | None) -> tuple[Tables, dict[str, str]]:
        """The tables in their stored form, and the types of the fields of frames that have no column."""
        tables: Tables = {}
        fields: dict[str, str] = {}
        for name, own in pieces.items():
            try:
                alike = (pa.concat_tables(run) for _, run in groupby(own, lambda piece: piece.schema))
                typed = [typed_table(name, rows, rate_hz) for rows in (own if name in _BY_PIECE else alike)]
                tables[name] = with_rules_applied(name, pa.concat_tables(table for table, _ in typed))
                _require_distinct_keys(name, tables[name])
                fields = joined_fields(fields, *(types for _, types in typed if name == "frames"))
            except BadValueError as error:
                raise BadValueError(f"{name}: {error}") from None
        for parent in ("frames", "scenes") if tables else ():
            tables[parent] = _parent_table(parent, tables)
        if "split" in fields:
            raise BadValueError('frames: a split belongs to a scene. Yield it in "scenes"')
        if SURROUNDINGS & tables.keys() and "trajectories" in tables:
            _require_places(tables)
        for scene_id in tables["scenes"]["scene_id"].to_pylist() if tables else ():
            if earlier := self._files_by_scene.get(scene_id):
                raise BadValueError(f"scenes: {earlier} has the scene {scene_id} too. A scene must come from one file")
        return tables, fields

    def _write(self, tables: Tables, fields: dict[str, str], facts: dict[str, Any]) -> None:
        for name, table in tables.items():
            self._sink.write(name, {column: table[column] for column in table.column_names if column != "dataset"})
        truths = {"trajectory": "trajectories", "hazard": "hazards"}
        tasks = {task: Task(truth) for task, truth in truths.items() if truth in tables}
        if "intents" in tables:
            tasks |= dict.fromkeys(tables["intents"]["task"].unique().to_pylist(), Task("intents"))
        if "trajectories" in tables:
            self._sink.shapes.update(shapes_of(tables["trajectories"]["future"].combine_chunks()))
        found = self._sink.facts
        found["tasks"] = found.get("tasks", {}) | tasks
        found["fields"] = joined_fields(found.get("fields", {}), fields)
        found |= facts


def _key_of(name: str) -> list[str]:
    return list(TABLES[name].key[1:])


def _require_distinct_keys(name: str, table: pa.Table) -> None:
    codes = codes_of(*(table[column] for column in _key_of(name)))
    is_repeat = codes <= np.maximum.accumulate(np.append(-1, codes[:-1]))
    require(table, ~is_repeat, f"an earlier row has the same {', '.join(_key_of(name))}")


def _parent_table(parent: str, tables: Tables) -> pa.Table:
    """The yielded scenes or frames, which must hold all that other rows name. Without any, one row for each named."""
    key, stated = _key_of(parent), tables.get(parent)
    naming = {name: table for name, table in tables.items() if name != parent and key[-1] in table.column_names}
    if "origins" in tables:
        shared_ids = tables["origins"]["tracks_id"].unique()
        for name in SURROUNDINGS & naming.keys():
            naming[name] = naming[name].filter(~mask(pc.is_in(naming[name]["scene_id"], shared_ids)))
    if stated is not None:
        for name, table in naming.items():
            require(table, _is_among(table, stated, key), f"it has no row in {parent}", f"{name}: ")
        return stated
    keys = pa.concat_tables(table.select(key) for table in (arrow_schema(parent).empty_table(), *naming.values()))
    distinct = keys.take(np.unique(codes_of(*keys.columns), return_index=True)[1])
    return as_table(arrow_schema(parent), {name: distinct[name] for name in key})


def _places_among(rows: pa.Table, known: pa.Table, key: list[str]) -> Array:
    """For each row, that of `known` which has its key, or else a place past the end. Its keys must be distinct."""
    return codes_of(*pa.concat_tables([known.select(key), rows.select(key)]).columns)[len(known) :]


def _is_among(rows: pa.Table, known: pa.Table, key: list[str]) -> Array:
    return _places_among(rows, known, key) < len(known)


def _require_places(tables: Tables) -> None:
    """Tracks and maps lie in the world, so each path needs its place there, and beside tracks its time and its box."""
    paths, origins = tables["trajectories"], tables.get("origins", arrow_schema("origins").empty_table())
    reason = "it has no row in origins, which tracks and maps need"
    require(paths, _is_among(paths, origins, _key_of("frames")), reason, "trajectories: ")
    for name, column in (("frames", "time_s"), ("origins", "length"), ("origins", "width")) * ("tracks" in tables):
        require(tables[name], mask(tables[name][column].is_valid()), f"tracks need its {column}", f"{name}: ")
