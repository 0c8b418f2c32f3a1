"""The pasts and futures of your own rows. Padding and holes are left out, since they are no places."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.ingest.parsing.batch import Batch, missing_field
from drivehouse.ingest.parsing.blocks import (
    ModeBlock,
    PathLayout,
    blocks_of,
    check_times,
    layout_of,
    path_column,
    path_part,
)
from drivehouse.ingest.parsing.columns import (
    Faults,
    descend,
    list_lengths,
    mask,
    nested,
    number_lists,
    offsets_of,
    one_type,
)
from drivehouse.ingest.parsing.conventions import Conventions, wrapped
from drivehouse.ingest.parsing.future_signs import (
    WITH_PAST,
    WITHOUT_PAST,
    sets_off_astray,
    starts_behind,
    stays_at_first_point,
)
from drivehouse.ingest.parsing.modes import MODE_SCHEMA, NO_VALUE, holds_paths, read_modes
from drivehouse.ingest.parsing.path_arrays import ANCHOR_TOLERANCE_M, Array
from drivehouse.ingest.parsing.spool import Spool
from drivehouse.queries.paths.clean import CANNOT_STOP_MPS, MAX_SPEED_MPS, is_blank_future, is_padding, too_fast

_FIELDS = {"future": ("t", "valid"), "past": ("past_t", "past_valid")}
_HARDEST_BRAKING_MPS2 = 10
MIN_DIRECTED_STEP_M = 0.2
MAX_HORIZON_S, _LATE_START_S, _LATE_START_STEPS, _NEAR_M = 60, 2, 10, 5
_AS_POSE_LOG = "A table of world positions is a pose log, with time_s and a heading"
_TOO_LONG = (
    f"it ends over {MAX_HORIZON_S} s after its frame. Give t in seconds from the frame, and --rate in Hz. "
    + _AS_POSE_LOG
)
_ASTRAY = (
    "nearly all moving paths set off sideways or backwards. If y points forward, give --x-right or --x-left, and "
    "otherwise neither"
)
_OFF_PRESENT = "it must end at the present: [0, 0] at t = 0, in the ego frame"
_TOO_FAST = f"a step faster than {MAX_SPEED_MPS} m/s. Give metres in the ego frame, not world coordinates; or --scale"


def _mask_field(batch: Batch, name: str) -> str | None:
    """A lone flag under that name is a label of the row, and no mask."""
    for spelling in batch.names_of(name):
        levels, leaves = descend(one_type(batch.columns[spelling]))
        if levels or (pa.types.is_string(leaves.type) and pc.any(pc.starts_with(leaves, "[")).as_py()):
            return spelling
    return None


def path_fields(batch: Batch) -> set[str]:
    """The names that `parsed_paths` reads."""
    axes = [] if "future" in batch.columns else ["x", "y", *batch.names_of("heading")[:1]]
    masks = filter(None, (_mask_field(batch, valid) for _, valid in _FIELDS.values()))
    return {*_FIELDS, "t", "past_t", *axes, *masks}


def parsed_paths(batch: Batch, conventions: Conventions, faults: Faults) -> pa.Table:
    """One row per row of the batch: the columns of a mode and `valid`, under the prefixes future and past."""
    if not holds_paths(batch, "future"):
        faults.add(np.ones(len(batch), dtype=bool), missing_field("future", batch.field_paths()))
    columns: dict[str, pa.Array] = {}
    for field, (time_field, valid) in _FIELDS.items():
        modes = read_modes(batch, field, time_field, is_main=field == "future")
        if len(modes) > len(batch):
            counts = np.bincount(modes["row"])
            faults.add(counts > 1, f"field {field}: the truth has one path", pa.array(counts))
            modes = modes.take(offsets_of(counts)[:-1])
        if conventions.rate_hz is None:
            reason = f"no times. Give a field {time_field}, in seconds from the frame, or --rate HZ"
            is_untimed = mask(modes["t"].is_null()) & mask(modes["fault"].is_null())
            stated = pc.if_else(is_untimed, reason, modes["fault"].combine_chunks())
            modes = modes.set_column(MODE_SCHEMA.get_field_index("fault"), "fault", stated)
        counts, flags = number_lists(batch.columns.get(_mask_field(batch, valid) or "", pa.nulls(len(batch))))
        columns |= {f"{field} {name}": modes[name] for name in MODE_SCHEMA.names if name != "text"}
        columns[f"{field} valid"] = nested([counts], flags)
    return pa.table(columns)


def _modes(page: pa.Table, field: str) -> pa.Table:
    own = [name for name in page.column_names if name.startswith(f"{field} ")]
    return page.select(own).rename_columns([name.removeprefix(f"{field} ") for name in own])


def _masked(block: ModeBlock, masks: pa.Array, faults: Faults) -> tuple[Array, Array]:
    """Which paths have a mask, and the points that it leaves out. It has a flag per point, or per number."""
    _, points, width = block.numbers.shape
    flags, values = list_lengths(masks), np.asarray(masks.flatten())
    is_masked, is_out = np.zeros(len(flags), dtype=bool), np.zeros((len(flags), points), dtype=bool)
    for per_point in (width, 1):
        fits = np.isin(flags, (points * per_point, (points + block.dropped) * per_point))
        places = offsets_of(flags)[1:][fits, None] + np.arange(-points, 0) * per_point
        is_out[fits] = ~(values[places] > 0) | ~(values[places + (per_point > 1)] > 0)
        is_masked |= fits
    reason = "its mask does not have one flag per point; --map valid= passes it over"
    faults.add(block.modes[(flags > 0) & ~is_masked], reason)
    return is_masked, is_out


def starts_far(first_m: Array, speed_mps: Array, first_s: Array, step_s: Array) -> Array:
    """Which futures start further from the origin than the speed over their first two points explains."""
    reach_m = _NEAR_M + first_s * (speed_mps + _HARDEST_BRAKING_MPS2 * (first_s + step_s) / 2)
    return np.asarray((first_s >= 0) & (first_m > reach_m) & (speed_mps < MAX_SPEED_MPS))


def _misplacement(block: ModeBlock, conventions: Conventions) -> str | None:
    """Whether most futures start long after the present, or further from the origin than their own speed explains."""
    if block.numbers.shape[1] < 2:
        return None
    times_s = np.broadcast_to(block.times_s(conventions.rate_hz), block.numbers.shape[:2])[:, :2]
    first_s, step_s = times_s[:, 0], times_s[:, 1] - times_s[:, 0]
    if np.mean((first_s > _LATE_START_S) & (first_s / _LATE_START_STEPS > step_s) & (step_s > 0)) > 0.5:
        return (
            f"most paths start at t = {np.nanmedian(first_s):g}, long after the present. Give t in seconds from the "
            f"frame. {_AS_POSE_LOG}"
        )
    with np.errstate(all="ignore"):
        x_m, y_m = conventions.positions(block.numbers[:, :2, 0], block.numbers[:, :2, 1], times_s)
        speed_mps = np.hypot(np.diff(x_m), np.diff(y_m))[:, 0] / step_s
        is_far = starts_far(np.hypot(x_m[:, 0], y_m[:, 0]), speed_mps, first_s, step_s)
    if np.mean(is_far) > 0.5:
        return f"most paths start far from [0, 0]. Give metres in the ego frame, not world coordinates. {_AS_POSE_LOG}"
    return None


class TruePaths:
    def __init__(self, spool: Spool, conventions: Conventions) -> None:
        self._spool, self._conventions = spool, conventions
        are_places = conventions.points != "speed-curvature"
        self._layouts = {
            "future": layout_of((_modes(page, "future") for page in spool), 0, are_places=are_places),
            "past": PathLayout(layout_of((_modes(page, "past") for page in spool), 0).flat_length),
        }
        self._has_third = False
        self._heading_reading = self._read_third_numbers()
        self._is_past_steps = conventions.points == "steps" and self._pasts_end_elsewhere()

    def misreading(self) -> str | None:
        """Why the paths cannot be futures as they are read, judged by the first rows."""
        page = _modes(next(iter(self._spool)), "future")
        blocks = blocks_of(page, self._layouts["future"], Faults(len(page)))
        if (usual := max(blocks, key=lambda block: len(block.modes), default=None)) is None:
            return None
        if starts_behind(usual, self._conventions):
            return f"{WITH_PAST}. {WITHOUT_PAST}"
        if stays_at_first_point(usual, self._conventions):
            return "most paths get no further than their first point. Give --points steps or --points speed-curvature"
        cause = _misplacement(usual, self._conventions)
        return cause or (_ASTRAY if sets_off_astray(usual, self._conventions) else None)

    def notes(self) -> list[str]:
        notes = ["every future starts at [0, 0], which is the present, and was dropped."]
        notes *= self._layouts["future"].leading_point.always
        if self._heading_reading:
            notes.append("the third number of each point follows the direction of travel, and is kept as its heading.")
        elif self._has_third:
            notes.append("the third number of each point is not kept: unlike a heading, it does not follow the path.")
        return notes

    def _all_blocks(self, field: str, width: int | None = None) -> Iterator[ModeBlock]:
        for page in self._spool:
            modes = _modes(page, field)
            if width is None or (np.asarray(modes["width"]) != 2).any():
                blocks = blocks_of(modes, self._layouts[field], Faults(len(modes)))
                yield from (block for block in blocks if width in (None, block.numbers.shape[2]))

    def _pasts_end_elsewhere(self) -> bool:
        """A past of positions ends at the origin, and one of steps does so only where the car stands."""
        ends = [np.abs(block.numbers[:, -1, :2]).max(axis=1) > ANCHOR_TOLERANCE_M for block in self._all_blocks("past")]
        return bool(ends) and bool(np.concatenate(ends).mean() > 0.1)

    def _heading(self, third: Array, reading: tuple[float, int]) -> Array:
        """`reading` is radians per unit, and the sense: 0 as the file's axes have it, else from forward."""
        unit_rad, sense = reading
        return third * unit_rad * sense if sense else self._conventions.heading(third * unit_rad)

    def _read_third_numbers(self) -> tuple[float, int] | None:
        """How they are headings, if they follow the direction of travel far better than 0 does."""
        errors_rad = dict.fromkeys(product((1.0, np.pi / 180), (0, 1, -1)), 0.0)
        of_zero_rad = 0.0
        for block in self._all_blocks("future", width=3):
            if block.heading is not None:
                continue
            every = slice(None, None, 1 + len(block.modes) // 2000)
            first, second, third = np.moveaxis(block.numbers[every], -1, 0)
            times_s = block.times_s(self._conventions.rate_hz)[every]
            self._has_third |= bool(np.nan_to_num(block.numbers[..., 2]).any())
            with np.errstate(invalid="ignore", over="ignore"):
                dx_m, dy_m = (np.diff(axis, prepend=0) for axis in self._conventions.positions(first, second, times_s))
                counts = (dx_m > 0) & (np.hypot(dx_m, dy_m) > MIN_DIRECTED_STEP_M) & np.isfinite(dx_m + dy_m + third)
            direction_rad = np.arctan2(dy_m[counts], dx_m[counts])
            of_zero_rad += np.abs(direction_rad).sum()
            for reading in errors_rad:
                errors_rad[reading] += np.abs(wrapped(self._heading(third[counts], reading) - direction_rad)).sum()
        best = min(errors_rad, key=errors_rad.__getitem__)
        return best if errors_rad[best] < 0.6 * of_zero_rad else None

    def convert(self, page: pa.Table, faults: Faults) -> tuple[pa.StructArray, pa.StructArray]:
        """The past and the future of each row."""
        parts: dict[str, list[tuple[Array, pa.StructArray]]] = {"past": [], "future": [], "before": []}
        speed_mps, found = np.zeros(len(page)), {}
        for field in ("past", "future"):
            modes, own = _modes(page, field), Faults(len(page))
            for block in blocks_of(modes, self._layouts[field], own):
                is_absent = self._absent(block, modes["valid"], field, own)
                if field == "past":
                    parts["past"].append((block.modes, self._past(block, is_absent, speed_mps, own)))
                else:
                    future, before = self._future(block, is_absent, speed_mps, own)
                    parts["future"].append((block.modes, future))
                    parts["before"] += [(block.modes, before)] if before is not None else []
            found[field] = own.reasons()
        for field in ("future", "past"):
            is_bad = mask(pc.not_equal(found[field], NO_VALUE) if field == "past" else found[field].is_valid())
            faults.add(is_bad, pc.binary_join_element_wise(f"field {field}: ", found[field], ""))
        past, future, before = (path_column(len(page), own) for own in parts.values())
        return pc.coalesce(past, before) if parts["before"] else past, future

    def _absent(self, block: ModeBlock, valid: pa.ChunkedArray, field: str, faults: Faults) -> Array:
        """Which points are padding or holes."""
        first, second = block.numbers[..., 0], block.numbers[..., 1]
        is_absent = np.isnan(first) | np.isnan(second)
        is_blank = is_absent | ((first == 0) & (second == 0))
        is_masked, is_out = _masked(block, valid.take(block.modes).combine_chunks(), faults)
        is_inverted = (is_blank != is_out).all(axis=1) & is_out[:, 0] & ~is_out[:, -1] & (field == "future")
        faults.add(block.modes[is_inverted], "its mask marks the padding. Invert it, or pass it over with --map valid=")
        is_zero = is_blank & ~is_absent & ~is_masked[:, None]
        is_absent |= is_out
        are_places = self._conventions.points == "positions" if field == "future" else not self._is_past_steps
        outwards = slice(None, None, 1 if field == "future" else -1)
        if are_places and is_zero[:, outwards][:, 1:].any():
            x_m, y_m = (values[:, outwards] * self._conventions.scale for values in (first, second))
            counts = block.stated_times_s > 0 if field == "future" and block.stated_times_s is not None else True
            is_absent |= is_zero & is_padding(x_m, y_m, counts)[:, outwards]
        elif field == "future" and is_zero[:, -1].any():
            is_absent |= self._stops_dead(block, is_zero)
        faults.add(
            block.modes[((np.isinf(first) | np.isinf(second)) & ~is_absent).any(axis=1)],
            "a value that is not a finite number",
        )
        check_times(block, faults, ~is_absent)
        return is_absent

    def _stops_dead(self, block: ModeBlock, is_zero: Array) -> Array:
        """Among steps or speeds, zeros at the end are padding if no car can stop so fast."""
        times_s = block.times_s(self._conventions.rate_hz)
        is_tail = np.logical_and.accumulate(is_zero[:, ::-1], axis=1)[:, ::-1]
        x_m, y_m = self._conventions.positions(block.numbers[..., 0], block.numbers[..., 1], times_s)
        step_s = np.diff(times_s, prepend=0)
        step_m = np.hypot(np.diff(x_m, prepend=0), np.diff(y_m, prepend=0))
        is_fast = step_m > np.maximum(CANNOT_STOP_MPS, _HARDEST_BRAKING_MPS2 * step_s / 2) * step_s
        return np.asarray(is_tail & (is_fast & ~is_tail & np.roll(is_tail, -1, axis=1)).any(axis=1, keepdims=True))

    def _headings(self, block: ModeBlock) -> Array | None:
        if block.heading is not None:
            return self._conventions.heading(block.heading)
        if self._heading_reading and block.numbers.shape[2] == 3:
            return self._heading(block.numbers[..., 2], self._heading_reading)
        return None

    def _future(
        self, block: ModeBlock, is_absent: Array, speed_mps: Array, faults: Faults
    ) -> tuple[pa.StructArray, pa.StructArray | None]:
        """A block's futures, and the pasts that their points before t = 0 make, if they have any."""
        times_s, heading_rad = block.times_s(self._conventions.rate_hz), self._headings(block)
        first, second = (np.where(is_absent, np.nan, block.numbers[..., axis]) for axis in (0, 1))
        x_m, y_m = self._conventions.positions(first, second, times_s)
        kept = ~np.isnan(x_m + y_m) & (times_s > 0)
        faults.add(block.modes[~(times_s > 0).any(axis=1) & ~is_absent.any(axis=1)], "no point after t = 0")
        kept[is_blank_future(first, second, speed_mps[block.modes])] = False
        faults.add(block.modes[(kept & (times_s > MAX_HORIZON_S)).any(axis=1)], _TOO_LONG)
        faults.add(block.modes[too_fast(times_s, x_m, y_m, kept)], _TOO_FAST)
        future = path_part(times_s, x_m, y_m, heading_rad, kept)
        is_before = ~is_absent & (times_s < 0)
        if self._conventions.points != "positions" or not is_before.any():
            return future, None
        is_off = ~is_absent & (times_s == 0) & (np.hypot(x_m, y_m) > ANCHOR_TOLERANCE_M)
        faults.add(block.modes[is_off.any(axis=1)], "its point at t = 0 must be [0, 0], in the ego frame")
        times_s, x_m, y_m = (np.pad(values, ((0, 0), (0, 1))) for values in (times_s, x_m, y_m))
        heading_rad = None if heading_rad is None else np.pad(heading_rad, ((0, 0), (0, 1)))
        return future, path_part(times_s, x_m, y_m, heading_rad, np.column_stack([is_before, is_before.any(axis=1)]))

    def _past(self, block: ModeBlock, is_absent: Array, speed_mps: Array, faults: Faults) -> pa.StructArray:
        """A block's pasts. Their last speeds are written into `speed_mps`."""
        first, second = (np.where(is_absent, np.nan, block.numbers[..., axis]) for axis in (0, 1))
        heading_rad, times_s = self._headings(block), block.stated_times_s
        if self._is_past_steps and times_s is None:
            first, second = (
                np.pad(-np.cumsum(axis[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1))) for axis in (first, second)
            )
            heading_rad = None
        if times_s is None:
            times_s = np.arange(1 - first.shape[1], 1)[None] / (self._conventions.rate_hz or 1)
        x_m, y_m = replace(self._conventions, points="positions").positions(first, second, times_s)
        kept = ~np.isnan(x_m + y_m)
        last = np.arange(len(kept)), kept.shape[1] - 1 - kept[:, ::-1].argmax(axis=1)
        is_off = (np.abs(np.broadcast_to(times_s, kept.shape)[last]) > 0.001) | (
            np.hypot(x_m[last], y_m[last]) > ANCHOR_TOLERANCE_M
        )
        faults.add(block.modes[is_off & kept.any(axis=1)], _OFF_PRESENT)
        if kept.shape[1] > 1:
            with np.errstate(invalid="ignore", divide="ignore"):
                speed_mps[block.modes] = np.hypot(x_m[:, -2], y_m[:, -2]) / -times_s[:, -2]
        return path_part(times_s, x_m, y_m, heading_rad, kept)
