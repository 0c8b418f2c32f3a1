"""Makes a PoseLog of some scenes' rows, in our axes and with a heading for every pose, and checks it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from drivehouse.ingest.formats.drives.ego_frame import Stretch
from drivehouse.ingest.formats.drives.objects import assumed_sizes_m, classes_of, is_known_type
from drivehouse.ingest.formats.drives.pose_log import PoseLog
from drivehouse.ingest.formats.drives.rotations import product, yawed
from drivehouse.ingest.formats.own.labels import SCENE_FIELDS
from drivehouse.ingest.formats.own.options import OwnOptions
from drivehouse.ingest.formats.own.path_fields import SPLIT_REMEDY
from drivehouse.ingest.formats.pose_logs import globe
from drivehouse.ingest.formats.pose_logs.axes import from_camera, require_z_up, upright
from drivehouse.ingest.formats.pose_logs.gathering import Round
from drivehouse.ingest.formats.pose_logs.headings import Given, require_true_headings, require_true_track_headings
from drivehouse.ingest.formats.pose_logs.motion import filled_headings
from drivehouse.ingest.formats.pose_logs.rows import QUATERNION, RowReader
from drivehouse.ingest.formats.pose_logs.units import UnitSigns
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array

_MAX_HEIGHT_M = 100_000


@dataclass(frozen=True)
class CheckedScenes:
    """A round's scenes. The first arrays have a value per pose, and the rest one per scene."""

    log: PoseLog
    given: Array  # What each pose's heading was taken from, as a `Given`.
    is_vehicle: Array
    is_foretold: Array  # Its heading comes from later poses, so no frame may lie there.
    labels: dict[str, list[Any]]  # Its scene_id as stated, which for an agent is its recording; and SCENE_FIELDS.
    agents: dict[str, Any]  # For tracks, the columns of `tracks` that are no lists.
    is_mirrored: Array  # The world's y has been negated for --z-down.
    unit_signs: UnitSigns | None  # For tracks.


def checked_scenes(rows: Round, reader: RowReader, options: OwnOptions, max_gap_s: float) -> CheckedScenes:
    """Raises BadValueError if any scene is faulty."""
    labels = {name: _one_text_each(rows, reader, name) for name in ("scene_id", *SCENE_FIELDS)}
    agents = _agents(rows, reader, options) if "agent" in rows.values else {}
    world_m, north_rad = places_of(rows)
    is_3d, quaternions = ~np.isnan(rows.floats("qw")), np.zeros((len(world_m), 4))
    quaternions[:, 3] = 1
    if is_3d.any():
        quaternions[is_3d] = np.column_stack([rows.values[name][is_3d] for name in QUATERNION])
    elif np.abs(world_m[:, 2]).max() > _MAX_HEIGHT_M:
        raise BadValueError("field z: Earth-centred positions need a quaternion. Or give latitude and longitude")
    starts_ns = rows.of_scenes("start_ns")
    log = PoseLog.of(
        rows.values["time_ns"], world_m, quaternions, starts_ns, rows.scenes, max_gap_s
    ).without_stale_fixes()
    kept, north_rad = log.rows, north_rad[log.rows]
    if options.camera:
        if not is_3d.all():
            raise BadValueError("--camera is for poses with a quaternion or a matrix")
        log = from_camera(log)
    stated_rad, velocities_mps = rows.floats("heading")[kept], (rows.floats("vx") + 1j * rows.floats("vy"))[kept]
    conditions = [is_3d[kept], ~np.isnan(stated_rad), ~np.isnan(velocities_mps)]
    given = np.select(conditions, [Given.QUATERNION, Given.HEADING, Given.VELOCITY], Given.MOTION)
    is_vehicle = (np.array(agents["object_class"]) == "vehicle")[log.scenes] if agents else np.ones(len(kept), bool)
    headings_rad = np.where(is_3d[kept], 0, stated_rad) + north_rad
    is_foretold = np.zeros(len(kept), bool)
    if np.isnan(headings_rad).any():
        headings_rad, is_foretold = filled_headings(
            log, headings_rad, velocities_mps * np.exp(1j * north_rad), is_vehicle
        )
        is_foretold &= not options.from_rest
    if headings_rad.any():
        turned = product(yawed(headings_rad), log.poses.quaternions_xyzw) if is_3d.any() else yawed(headings_rad)
        log = replace(log, poses=Stretch(log.poses.times_s, log.poses.world_m, turned))
    stated_rad = np.where(given == Given.VELOCITY, np.angle(velocities_mps), stated_rad)
    is_mirrored = np.zeros(len(starts_ns), bool)
    if options.z_down:
        log, is_mirrored = upright(log, rows.floats("is_world_down")[rows.offsets[:-1]] == 1)
        stated_rad = -stated_rad
    if agents:
        require_true_track_headings(log, stated_rad, given, is_vehicle)
    else:
        require_true_headings(log, stated_rad, given)
    if is_3d.any():
        require_z_up(log)
    unit_signs = UnitSigns.of(log, agents, stated_rad) if agents else None
    return CheckedScenes(log, given, is_vehicle, is_foretold, labels, agents, is_mirrored, unit_signs)


def places_of(rows: Round) -> tuple[Array, Array]:
    """(rows, 3) metres, and the angle by which a stated direction must be turned to fit them."""
    world_m = np.column_stack([rows.floats(axis) for axis in "xy"] + [np.nan_to_num(rows.floats("z"))])
    north_rad = np.zeros(len(world_m))
    if len(own := np.flatnonzero(~np.isnan(rows.floats("meridian")))):
        on_globe = [rows.values[name][own] for name in ("longitude", "latitude", "meridian")]
        places_m, north_rad[own] = globe.projected(*on_globe), globe.north_rad(*on_globe)
        world_m[own, 0], world_m[own, 1] = places_m.real, places_m.imag
    return world_m, north_rad


def _one_text_each(rows: Round, reader: RowReader, name: str) -> list[str | None]:
    if (numbers := rows.values.get(name)) is None:
        return [None] * (len(rows.offsets) - 1)
    highest = np.maximum.reduceat(numbers, rows.offsets[:-1])
    for row in np.flatnonzero((numbers >= 0) & (numbers != highest[rows.scenes]))[:1]:
        remedy = SPLIT_REMEDY if name == "split" else f"--map {name}= passes it over"
        both = f"{reader.word(name, numbers[row])} and {reader.word(name, highest[rows.scenes[row]])}"
        raise BadValueError(f"field {name}: a scene has one, but this has {both}. {remedy}")
    return [reader.word(name, number) for number in highest.tolist()]


def _agents(rows: Round, reader: RowReader, options: OwnOptions) -> dict[str, Any]:
    """A tracker may change its mind, so an agent has its commonest type and its median size."""
    numbers = rows.values.get("object_type", np.full(len(rows.rows), -1))
    if (files := rows.values.get("file")) is not None:
        is_other = (np.diff(rows.scenes) == 0) & (np.diff(files) != 0) & (np.diff(numbers) != 0)
        for row in np.flatnonzero(is_other & (numbers[1:] >= 0) & (numbers[:-1] >= 0))[:1]:
            first, second = (
                f"{reader.word('object_type', numbers[n])} in {reader.word('file', files[n])}" for n in (row, row + 1)
            )
            raise BadValueError(f"this id is a {first}, and a {second}. Within a recording, give each agent its own id")
    kinds = int(numbers.max()) + 2
    counts = np.bincount(rows.scenes * kinds + numbers + 1, minlength=(len(rows.offsets) - 1) * kinds).reshape(
        -1, kinds
    )
    counts[:, 0] = 0  # A blank is no type.
    default = (options.object_type or "unknown").lower()
    types = [reader.word("object_type", number - 1) or default for number in counts.argmax(axis=1).tolist()]
    known_types = [name if is_known_type(name) else default for name in types]
    columns: dict[str, Any] = {"agent": [reader.word("agent", number) for number in rows.of_scenes("agent").tolist()]}
    columns |= {"object_type": types, "object_class": classes_of(known_types).to_pylist()}
    is_sized = np.ones(len(types), bool)
    for name, assumed_m in zip(("length", "width"), assumed_sizes_m(known_types).T, strict=True):
        columns[name] = assumed_m if name not in rows.values else _medians(rows, rows.values[name], assumed_m)
        is_sized &= np.bincount(rows.scenes, rows.floats(name) > 0) > 0
    return columns | {"is_sized": is_sized}


def _medians(rows: Round, sizes_m: Array, assumed_m: Array) -> Array:
    """Of each scene's stated sizes. 0 states none."""
    sizes_m = np.where(sizes_m > 0, sizes_m, np.inf)
    if (sizes_m != sizes_m[rows.offsets[:-1]][rows.scenes]).any():
        sizes_m = sizes_m[np.lexsort((sizes_m, rows.scenes))]
    counts = np.bincount(rows.scenes, np.isfinite(sizes_m)).astype(int)
    return np.where(counts > 0, sizes_m[rows.offsets[:-1] + counts // 2], assumed_m)
