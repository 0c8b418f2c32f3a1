"""Cuts the scenes of pose logs and of tables of tracks into frames, and writes their tables."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from drivehouse.ingest.formats.drives.cut import Cut
from drivehouse.ingest.formats.drives.pose_log import PoseLog
from drivehouse.ingest.formats.drives.rotations import headings_of
from drivehouse.ingest.formats.own.labels import SCENE_FIELDS
from drivehouse.ingest.formats.own.options import OwnOptions
from drivehouse.ingest.formats.own.speeds import are_in_metres_per_second
from drivehouse.ingest.formats.pose_logs import globe
from drivehouse.ingest.formats.pose_logs.checked import CheckedScenes, checked_scenes
from drivehouse.ingest.formats.pose_logs.frame_rows import FrameRows
from drivehouse.ingest.formats.pose_logs.gathering import POSES_PER_ROUND, Gathered, Round
from drivehouse.ingest.formats.pose_logs.headings import Given
from drivehouse.ingest.formats.pose_logs.roads import RoadMap
from drivehouse.ingest.formats.pose_logs.rows import RowReader
from drivehouse.ingest.formats.pose_logs.units import wrong_unit
from drivehouse.ingest.formats.sink import Sink
from drivehouse.ingest.parsing.batch import Batch, Reject
from drivehouse.ingest.parsing.columns import nested
from drivehouse.ingest.parsing.conventions import Y_RIGHT
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.queries.errors import InputError, unknown_name
from drivehouse.warehouse.schema import LOGS
from drivehouse.warehouse.threads import read_ahead

_STARTS_LATE = "it has no heading until it first moves, and too little follows. See --from-rest"
_ASSUMED_SIZES = "Some agents have no size in the source, so collisions rest on sizes assumed by object type."


class LogFile(NamedTuple):
    """One file or data frame."""

    name: str  # The scene id of its rows, unless they state one.
    file: Path | None
    batches: Iterable[Batch]


class _Recording(NamedTuple):
    """Where a scene lies, or all the agents of one recording."""

    corners_m: Array  # Of the box around its poses, as x + iy.
    is_mirrored: bool
    meridian_deg: float  # NaN where it is not on the globe.


def read_scenes(
    logs: Iterable[LogFile], options: OwnOptions, has_agents: bool, cut: Cut, scratch: Path, sink: Sink
) -> None:
    reader = RowReader(options, has_agents, sink.reject)
    cutter = _Cutter(reader, options, cut, sink)
    for gathered, are_stated in read_ahead(_gathered(logs, reader, cutter.files, scratch, sink.reject)):
        cutter.add(gathered, are_stated=are_stated)
    cutter.finish()


def _gathered(
    logs: Iterable[LogFile], reader: RowReader, files: dict[str, str | None], scratch: Path, reject: Reject
) -> Iterator[tuple[Gathered, bool]]:
    """Rows of whole scenes, and whether they state their ids. `files` gains the logs whose rows do not.

    A file without scene ids is whole, and is soon cut. The others are held until all are read.
    """
    whole, with_ids = Gathered(scratch), Gathered(scratch)
    for log in logs:
        is_named = False
        for batch in log.batches:
            if reader.names_scenes(batch):
                with_ids.add(reader.poses_of(batch, log.name))
            elif is_named or log.name not in files:
                files[log.name], is_named = str(log.file) if log.file else None, True
                whole.add(reader.poses_of(batch, log.name))
            else:
                reject(InputError(str(log.file), f"scene {log.name}: {_name_taken(files[log.name])}"))
                break
        if whole.count >= POSES_PER_ROUND * 0.8:
            yield whole, False
            whole = Gathered(scratch)
    yield whole, False
    yield with_ids, True


def _name_taken(origin: str | None) -> str:
    return f"{origin} has a scene of that name too; give both a scene_id"


class _Cutter:
    def __init__(self, reader: RowReader, options: OwnOptions, cut: Cut, sink: Sink) -> None:
        self.files: dict[str, str | None] = {}  # Of the scenes or recordings that are named after theirs.
        self._reader, self._options, self._cut, self._sink = reader, options, cut, sink
        self._roads = RoadMap(options.roads) if options.roads else None
        self._frames = FrameRows()
        self._recordings: dict[str, _Recording] = {}
        self._with_frames: dict[str, None] = {}  # Those of them that have a frame.
        self._recordings_with_tracks: dict[str, None] = {}
        self._types: set[str] = set()  # Of all agents, with their classes.
        self._too_short: InputError | None = None
        self._are_stated = False

    def add(self, gathered: Gathered, *, are_stated: bool = False) -> None:
        self._are_stated = are_stated
        if gathered.count:
            for rows in gathered.rounds(self._options.conventions.rate_hz):
                self._add_round(rows, gathered)
            self._frames.take_other_fields(gathered)

    def _add_round(self, whole: Round, gathered: Gathered) -> None:
        """A wrong unit is the whole table's fault: to leave out the agents that show it would keep wrong ones."""
        sound = list(self._sound_parts(whole, gathered))
        if signs := [scenes.unit_signs for _, scenes in sound if scenes.unit_signs]:
            recordings = np.concatenate([rows.of_scenes("scene_id") for rows, _ in sound])
            if fault := wrong_unit(signs, recordings):
                agents = [
                    agent
                    for rows, _ in sound
                    for agent in zip(rows.rows[rows.offsets[:-1]], self._ids(rows), strict=True)
                ]
                row, scene_id = agents[fault[0]]
                raise InputError(gathered.origin_of(row), f"scene {scene_id} and others: {fault[1]}")
        for rows, scenes in sound:
            self._write(rows, scenes, gathered)

    def _sound_parts(self, rows: Round, gathered: Gathered) -> Iterator[tuple[Round, CheckedScenes]]:
        """A faulty scene is found by halving the round."""
        try:
            scenes = checked_scenes(rows, self._reader, self._options, self._cut.max_gap_s)
            for name in set(scenes.labels["scene_id"]) & self.files.keys() if self._are_stated else ():
                raise BadValueError(_name_taken(self.files[name]))
        except BadValueError as error:
            if rows.scenes[-1] == 0:
                self._sink.reject(InputError(gathered.origin_of(rows.rows[0]), f"scene {self._ids(rows)[0]}: {error}"))
            for half in rows.halves() if rows.scenes[-1] else ():
                yield from self._sound_parts(half, gathered)
        else:
            yield rows, scenes

    def _ids(self, rows: Round) -> list[str]:
        names = [name for name in ("scene_id", "agent") if name in rows.values]
        parts = ([self._reader.word(name, number) or "" for number in rows.of_scenes(name).tolist()] for name in names)
        return [*map("/".join, zip(*parts, strict=True))]

    def _write(self, rows: Round, scenes: CheckedScenes, gathered: Gathered) -> None:
        log, agents, ids = scenes.log, scenes.agents, pa.array(self._ids(rows), pa.string())
        is_subject = self._are_subjects(agents) if agents else np.ones(len(ids), bool)
        has_frames, is_smoothed = self._write_frames(rows, scenes, ids, is_subject)
        kept, recordings = np.flatnonzero(has_frames), scenes.labels["scene_id"]
        labels = {name: pa.array(scenes.labels[name], pa.string()) for name in SCENE_FIELDS} | {"scene_id": ids}
        if agents:
            labels["recording"] = pa.array(
                [a or b for a, b in zip(scenes.labels["recording"], recordings, strict=True)]
            )
            self._write_tracks(scenes)
        else:
            self._write_logs(rows, log, ids, kept)
        self._sink.write("scenes", {name: column.take(kept) for name, column in labels.items()})
        self._with_frames |= dict.fromkeys(recordings[scene] for scene in kept)
        if self._roads:
            self._note_places(rows, scenes)

        def count(remark: str, marked: Array, detail: str = "") -> None:
            if marked.any():
                self._sink.count(remark, f"{ids[marked.argmax()]}{detail}", cases=int(marked.sum()))

        firsts = log.scene_offsets[:-1]
        waits_s = np.maximum.reduceat(log.poses.times_s * scenes.is_foretold, firsts) - log.poses.times_s[firsts]
        starts_late = is_subject & (waits_s > self._cut.past_s - 1e-6) & scenes.is_foretold[firsts]
        if (is_short := is_subject & ~has_frames).any():
            first = int(is_short.argmax())
            reason, origin = (
                log.scene(first).why_no_frame(self._cut),
                gathered.origin_of(rows.rows[rows.offsets[first]]),
            )
            reason = _STARTS_LATE if starts_late[first] else reason
            self._too_short = self._too_short or InputError(origin, f"scene {ids[first]} gives no frame: {reason}")
            left_out = "agents that are only neighbours," if agents else "scenes left out"
            count(f"{left_out} since they give no frame", is_short, f": {reason}")
        is_broken = np.bincount(log.scenes[log.offsets[:-1]]) > 1
        count(f"scenes with a jump or a gap of over {log.max_gap_s:g} s, which no path bridges", is_broken & has_frames)
        count("scenes whose positions are noisy, and were smoothed", is_smoothed)
        count("scenes that have no heading, and so without --from-rest no frame, until they first move", starts_late)
        for given, source in ((Given.VELOCITY, "vx and vy"), (Given.MOTION, "the past's motion")):
            is_derived = np.bincount(log.scenes, scenes.given == given) > 0
            count(f"{'agents' if agents else 'scenes'} without a heading, which is taken from {source}", is_derived)
        if agents:
            is_noisy = has_frames & scenes.is_vehicle[firsts] & log.noisy_scenes()
            count("vehicles whose positions are noisy, and are kept as they are, which may look like bends", is_noisy)
            is_unknown = np.array(agents["object_class"]) == "object"
            count("agents of no known type, taken for objects, and small unless sized (see --object-type)", is_unknown)

    def _are_subjects(self, agents: dict[str, Any]) -> Array:
        self._types.update(agents["object_type"], agents["object_class"])
        wanted = [name.lower() for name in self._options.subjects]
        return np.asarray(np.isin([agents["object_type"], agents["object_class"]], wanted).any(axis=0) | (not wanted))

    def _write_frames(
        self, rows: Round, scenes: CheckedScenes, ids: pa.Array, is_subject: Array
    ) -> tuple[Array, Array]:
        """Returns which scenes have frames, and which were smoothed. Tracks are not: a walker may well sway."""
        log, agents, cut = scenes.log, scenes.agents, self._cut
        is_smoothed, present, parts = np.zeros(len(ids), bool), len(cut.past_times_s) - 1, []
        of_subjects = {name: pa.array(agents[name]) for name in ("length", "width") if agents}
        if agents:
            of_subjects |= {"subject": pa.array(agents["agent"]), "tracks_id": pa.array(scenes.labels["scene_id"])}
        poses = is_subject[log.scenes] & ~scenes.is_foretold
        for frames in log.frames(cut, poses=poses, smooths=not agents, vehicles=scenes.is_vehicle):
            own, tables = log.scenes[frames.latest], frames.tables(cut)
            key = {
                "scene_id": pa.DictionaryArray.from_arrays((own - own[0]).astype(np.int32), ids[own[0] : own[-1] + 1])
            }
            self._sink.write("trajectories", tables["trajectories"] | key)
            boxes = {name: column.take(own) for name, column in of_subjects.items()}
            self._sink.write(
                "origins", tables["origins"] | key | boxes | ({"centre_ahead": own * 0.0} if agents else {})
            )
            is_smoothed[own[frames.is_smoothed]] = True
            speeds_mps = np.hypot(*frames.poses[:2, :, present - 1 if present else 1]) / cut.step_s
            parts.append((frames.latest, frames.frames_us, frames.times_s, speeds_mps))
        if not parts:
            return np.zeros(len(ids), bool), is_smoothed
        latest, frames_us, times_s, measured_mps = map(np.concatenate, zip(*parts, strict=True))
        own, stated = log.scenes[latest], rows.floats("speed")[log.rows[latest]]
        is_trusted = are_in_metres_per_second(stated, measured_mps, own)
        for scene in np.flatnonzero(~is_trusted):
            remark = "scenes whose speed is not that of their poses in m/s, and is kept as source_speed"
            self._sink.count(remark, ids[scene].as_py())
        columns = {"scene_id": ids.take(own), "frame": frames_us, "time_s": times_s, "is_trusted": is_trusted[own]}
        if agents:
            columns |= {
                "agent": of_subjects["subject"].take(own),
                "subject_type": pa.array(agents["object_type"]).take(own),
            }
        self._frames.add(rows.rows[log.rows[latest]], pa.table(columns))
        return np.bincount(own, minlength=len(ids)) > 0, is_smoothed

    def _write_tracks(self, scenes: CheckedScenes) -> None:
        poses, lengths = scenes.log.poses, [np.diff(scenes.log.scene_offsets)]
        series = {"t": poses.times_s, "heading": headings_of(poses.matrices)}
        series |= {
            axis: poses.world_m[:, n].copy() for n, axis in enumerate("xyz") if n < 2 or poses.world_m[:, 2].any()
        }
        columns = {name: column for name, column in scenes.agents.items() if name != "is_sized"}
        columns |= {"scene_id": scenes.labels["scene_id"], "max_gap_s": np.full(len(lengths[0]), self._cut.max_gap_s)}
        self._sink.write("tracks", columns | {name: nested(lengths, values) for name, values in series.items()})
        self._recordings_with_tracks |= dict.fromkeys(scenes.labels["scene_id"])
        if not scenes.agents["is_sized"].all():
            self._sink.facts["cautions"] = {"trajectory": _ASSUMED_SIZES}

    def _write_logs(self, rows: Round, log: PoseLog, ids: pa.Array, kept: Array) -> None:
        on_globe_m = globe.unprojected_m(rows.floats("longitude"), rows.floats("latitude"))[log.rows]
        places_m, lengths = np.where(np.isnan(on_globe_m), log.poses.places_m, on_globe_m), [np.diff(log.scene_offsets)]
        series = {"t": log.times_ns / 1e9, "x": places_m.real.copy(), "y": places_m.imag.copy()}
        columns = {"scene_id": ids, "file": pa.array([*map(self.files.get, ids.to_pylist())], pa.string())}
        columns |= {name: nested(lengths, values) for name, values in series.items()}
        self._sink.write(LOGS.name, {k: v if len(kept) == len(ids) else v.take(kept) for k, v in columns.items()})

    def _note_places(self, rows: Round, scenes: CheckedScenes) -> None:
        log, meridians_deg = scenes.log, rows.floats("meridian")[rows.offsets[:-1]]
        bounds_m = [end.reduceat(log.poses.world_m[:, :2], log.scene_offsets[:-1]) for end in (np.minimum, np.maximum)]
        for scene, (name, corners_m) in enumerate(
            zip(scenes.labels["scene_id"], (bounds_m @ np.array([1, 1j])).T, strict=True)
        ):
            if earlier := self._recordings.get(name):
                both_m = np.append(earlier.corners_m, corners_m)
                corners_m = np.array([end(both_m.real) + 1j * end(both_m.imag) for end in (np.min, np.max)])
            self._recordings[name] = _Recording(corners_m, scenes.is_mirrored[scene], meridians_deg[scene])

    def _write_maps(self, roads: RoadMap) -> None:
        conventions, is_anywhere_near = self._options.conventions, False
        for name in self._with_frames:
            corners_m, is_mirrored, meridian_deg = self._recordings[name]
            if columns := roads.around(
                corners_m, conventions.scale, is_mirrored or conventions.axes == Y_RIGHT, meridian_deg
            ):
                self._sink.write("map_elements", columns | {"scene_id": name})
                is_anywhere_near = True
            else:
                self._sink.count("recordings that lie far from the map, and have none", name)
        if not is_anywhere_near:
            raise InputError(
                roads.file, "no feature lies near the poses. The map must be in their world frame and unit"
            )

    def finish(self) -> None:
        for wanted in (name for name in self._options.subjects if name.lower() not in self._types):
            raise unknown_name("type or class of agent (--subjects)", wanted, self._types)
        if not self._with_frames:
            if self._too_short:
                raise self._too_short
            return
        if self._roads:
            self._write_maps(self._roads)
        named = self._recordings_with_tracks and self._recordings_with_tracks | self.files
        self._sink.write_rows(LOGS.name, [{"scene_id": name, "file": self.files.get(name)} for name in named])
        self._frames.write(self._sink)
