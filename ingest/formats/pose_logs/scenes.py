"""Gathers the poses of each scene, from whichever files hold them, and cuts them into frames."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from drivehouse.ingest.formats.drives.cut import Cut
from drivehouse.ingest.formats.drives.ego_frame import MAX_GAP_S
from drivehouse.ingest.formats.drives.pose_log import PoseLog, Tables
from drivehouse.ingest.formats.drives.scene_tables import write_scene
from drivehouse.ingest.formats.own.labels import FRAME_FIELDS, SCENE_FIELDS, ScalarFields
from drivehouse.ingest.formats.pose_logs.headings import require_true_headings
from drivehouse.ingest.formats.pose_logs.rows import Poses, poses_of, rows_of
from drivehouse.ingest.formats.sink import Sink
from drivehouse.ingest.parsing.batch import Batch
from drivehouse.ingest.parsing.columns import codes_of, offsets_of
from drivehouse.ingest.parsing.conventions import Conventions
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.queries.errors import InputError


def read_scenes(inputs: Iterable[tuple[str, Iterable[Batch]]], conventions: Conventions, cut: Cut, sink: Sink) -> None:
    """A file without scene ids is one whole scene, and is cut at once. The others are held until all are read."""
    cutter, held = _Cutter(cut, sink), list[Poses]()
    for name, batches in inputs:
        own, has_ids = [], False
        for batch in batches:
            has_ids |= bool(batch.names_of("scene_id"))
            own.append(poses_of(batch, name, conventions, sink.reject))
        if has_ids:
            held += own
        else:
            cutter.add(own)
    cutter.add(held)
    cutter.finish()


class _Cutter:
    def __init__(self, cut: Cut, sink: Sink) -> None:
        self._cut, self._sink = cut, sink
        self._frames: list[pa.Table] = []
        self._fields = ScalarFields()
        self._origins: dict[str, str] = {}  # By scene.
        self._too_short: InputError | None = None

    def add(self, parts: list[Poses]) -> None:
        if not (parts := [part for part in parts if len(part.times_ns)]):
            return
        labels, batches = pa.concat_tables(part.labels for part in parts), [part.others for part in parts]
        numbers = [
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("times_ns", "world_m", "quaternions_xyzw", "headings")
        ]
        starts, scenes = offsets_of(np.array([*map(len, batches)])), codes_of(labels["scene_id"])
        stated, frames = {name: labels[name].combine_chunks() for name in ("scene_id", *SCENE_FIELDS)}, []
        for rows in np.split(np.argsort(scenes, kind="stable"), np.cumsum(np.bincount(scenes))[:-1]):
            scene_id = stated["scene_id"][rows[0]].as_py()
            origin = batches[np.searchsorted(starts, rows[0], "right") - 1].origin
            with self._sink.rejecting(origin, part=f"scene {scene_id}"):
                if self._origins.setdefault(scene_id, origin) != origin:
                    raise BadValueError(f"{self._origins[scene_id]} has a scene of that name too; give both a scene_id")
                about = {name: _only_value(name, stated[name].take(rows)) for name in SCENE_FIELDS}
                times_ns, world_m, quaternions, headings = (each[rows] for each in numbers)
                log = PoseLog.of(times_ns, world_m, quaternions)
                require_true_headings(log, headings[log.rows])
                if runs := self._cut_scene(scene_id, origin, log):
                    for own in [run.pop("frames") for run in runs]:
                        latest = np.searchsorted(log.poses.times_s, own["time_s"] + 1e-6).clip(1) - 1
                        frames.append(pa.table(own | {"row": rows[log.rows[latest]]}))
                    write_scene(self._sink, scene_id, *runs, {"scenes": about})
        if frames:
            self._add_frames(pa.concat_tables(frames).sort_by("row"), labels, batches, starts)

    def _cut_scene(self, scene_id: str, origin: str, log: PoseLog) -> list[Tables]:
        if not (runs := log.cut(self._cut)):
            reason = log.why_no_frame(self._cut)
            self._too_short = self._too_short or InputError(origin, f"scene {scene_id} gives no frame: {reason}")
            self._sink.count("scenes left out since they give no frame", f"{scene_id}: {reason}")
        elif len(log.stretches[0].times_s) < len(log.rows):
            self._sink.count(f"scenes with a jump or a gap of over {MAX_GAP_S:g} s, which no path bridges", scene_id)
        return runs

    def _add_frames(self, frames: pa.Table, labels: pa.Table, batches: list[Batch], starts: Array) -> None:
        """Each frame takes the other fields of its `row`, the last at or before it."""
        rows = frames["row"].to_numpy()
        for batch, start, own in zip(
            batches, starts, np.split(rows, np.searchsorted(rows, starts[1:-1])), strict=False
        ):
            if len(own):
                self._fields.add(rows_of(batch, own - start), ())
        columns = {name: labels[name].take(rows) for name in ("scene_id", *FRAME_FIELDS)}
        self._frames.append(pa.table(columns | {name: frames[name] for name in ("frame", "time_s")}))

    def finish(self) -> None:
        if not self._frames:
            if self._too_short:
                raise self._too_short
            return
        frames = pa.concat_tables(self._frames).append_column("extra", self._fields.as_json())
        self._sink.write("frames", {name: frames[name] for name in frames.column_names})
        self._sink.facts = {"fields": self._fields.types}
        if self._fields.left_out:
            self._sink.notes.append(
                f"not kept, since they are not scalars: {', '.join(sorted(self._fields.left_out))}."
            )


def _only_value(name: str, values: pa.Array) -> pa.Array:
    distinct = values.unique().drop_null()
    if len(distinct) > 1:
        raise BadValueError(f"field {name}: a scene has one, but this has {distinct[0]} and {distinct[1]}")
    return distinct if len(distinct) else pa.nulls(1, pa.string())
