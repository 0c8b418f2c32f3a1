"""Modes of one shape as dense arrays, and from those to a column of paths."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from drivehouse.ingest.parsing.columns import Faults, list_lengths, mask, offsets_of, scattered
from drivehouse.ingest.parsing.path_arrays import Array, point_lists

MAX_SPEED_MPS = 150
LEFT_ORIGIN_M = 0.2  # Back from further than this, an exact [0, 0] is padding; nearer, it may be a standing car.
AMBIGUOUS_FLAT_LIST = "a flat list that may hold pairs or triples. Write each point as a list of its own, or give t"
PATH_TYPE = pa.struct([(name, pa.list_(pa.float64())) for name in ("t", "x", "y", "heading")])
_AT_ORIGIN = 1e-3
_MIN_FIRST_STEP_S = 0.1  # Over less, a small offset from the origin would pass for a great speed.


@dataclass(frozen=True)
class Habits:
    """What only all of a source's paths together can tell."""

    flat_length: int = 0  # How many numbers most of them hold, if they are flat lists.
    leads_with_present: bool = False
    present_length: int = 0  # A path of this many points that starts at the origin starts with the present.


def habits_of(tables: Iterable[pa.Table], expected_points: int, *, are_places: bool = True) -> Habits:
    """`are_places` is false for speeds, where a leading zero is what a standing car has."""
    flat_lengths: Counter[int] = Counter()
    tally: Counter[str] = Counter()
    for modes in tables:
        modes = modes.select(["numbers", "width", "t", "fault"])
        counts, width, is_sound = (
            list_lengths(modes["numbers"]),
            np.asarray(modes["width"]),
            mask(modes["fault"].is_null()),
        )
        flat_lengths.update(dict(zip(*np.unique(counts[is_sound & (width == 0)], return_counts=True), strict=True)))
        is_untimed = is_sound & mask(modes["t"].is_null())
        starts_at_origin, moves = _ends(modes)
        tally.update(
            sound=is_sound.sum(),
            moving=(is_untimed & moves).sum(),
            moving_from_origin=(is_untimed & moves & starts_at_origin).sum(),
            filling=(is_untimed & moves & (counts == expected_points * width)).sum(),
            one_longer=(is_untimed & ~starts_at_origin & (counts == (expected_points + 1) * width)).sum(),
            as_expected=(is_untimed & (counts == expected_points * width)).sum(),
        )
    length, count = flat_lengths.most_common(1)[0] if flat_lengths else (0, 0)
    # A few stray answers do not hide the habit, unless the paths fill the horizon only with that first point.
    share = 1 if 2 * tally["filling"] > tally["moving"] else 0.9
    return Habits(
        int(length) if 2 * count > tally["sound"] else 0,
        bool(are_places and tally["moving_from_origin"] >= share * tally["moving"] > 0),
        expected_points + 1 if expected_points and tally["one_longer"] <= tally["as_expected"] else 0,
    )


def _ends(modes: pa.Table) -> tuple[Array, Array]:
    """Which modes start at the origin, and which leave it by the middle or the end."""
    counts = list_lengths(modes["numbers"])
    values = np.asarray(modes["numbers"].combine_chunks().flatten())
    if not len(values):
        return np.zeros(len(counts), bool), np.zeros(len(counts), bool)
    starts = offsets_of(counts)[:-1]

    def size(*places: Array) -> Array:
        return np.asarray(np.fmax.reduce([np.abs(values.take(starts + place, mode="clip")) for place in places]))

    middle = counts // 2
    later = size(
        *(np.maximum(place, 0) for place in (middle - 1, middle, middle + 1, counts - 3, counts - 2, counts - 1))
    )
    return (counts >= 2) & (size(0 * counts, 0 * counts + 1) <= _AT_ORIGIN), later > 0.1


@dataclass(frozen=True)
class Block:
    modes: Array  # Their positions in the table.
    numbers: Array  # (modes, points, 2 or 3)
    stated_times_s: Array | None
    heading: Array | None
    dropped: int  # 1 where a leading point for the present was taken off.

    def times_s(self, rate_hz: float | None) -> Array:
        """(modes or 1, points). At a rate, the first point is one step after the frame."""
        if self.stated_times_s is not None:
            return self.stated_times_s
        assert rate_hz, "Rows without times are refused before this."
        return np.arange(1, self.numbers.shape[1] + 1)[None] / rate_hz


def blocks_of(modes: pa.Table, habits: Habits, faults: Faults) -> Iterator[Block]:
    """Every mode is in a block, or gets a fault."""
    faults.add(mask(modes["fault"].is_valid()), modes["fault"].combine_chunks())
    counts, width = list_lengths(modes["numbers"]), np.asarray(modes["width"], dtype=np.int64)
    if (is_flat := width == 0).any():
        is_usual = is_flat & (counts == habits.flat_length)
        faults.add(is_usual & (counts % 6 == 0), AMBIGUOUS_FLAT_LIST)
        faults.add(
            is_flat & ~(is_usual & ((counts % 2 == 0) | (counts % 3 == 0))),
            "a flat list of the wrong length",
            pa.array(counts),
        )
        width = np.where(is_flat, 2 + counts % 2, width)
    points, times, headings = counts // width, list_lengths(modes["t"]), list_lengths(modes["heading"])
    is_present = np.where(times > 0, points == times + 1, habits.leads_with_present | (points == habits.present_length))
    dropped = is_present & _ends(modes)[0] if is_present.any() else is_present
    faults.add((times > 0) & (times != points - dropped), "the points and the times differ in number")
    faults.add(points == dropped, "no point after t = 0")

    flags = (width == 3, dropped, times > 0, headings == points, mask(modes["third_is_heading"]))
    shapes = np.where(faults.found, -1, points * 32 + sum(flag * 2**bit for bit, flag in enumerate(flags)))
    order = np.argsort(shapes, kind="stable")
    for positions in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1):
        if not len(positions) or shapes[first := positions[0]] < 0:
            continue

        def dense(name: str, *shape: int, positions: Array = positions) -> Array:
            column = modes[name] if len(positions) == len(modes) else modes[name].take(positions)
            return np.asarray(column.combine_chunks().flatten()).reshape(len(positions), -1, *shape)

        start = int(dropped[first])
        numbers = dense("numbers", width[first])[:, start:]
        third = numbers[..., 2] if flags[4][first] and width[first] == 3 else None
        heading = dense("heading")[:, start:] if flags[3][first] else third
        yield Block(positions, numbers, dense("t") if times[first] else None, heading, start)


def check_times(block: Block, faults: Faults, kept: Array | bool = True) -> None:
    if (times_s := block.stated_times_s) is not None:
        faults.add(block.modes[(~np.isfinite(times_s) & kept).any(axis=1)], "a time that is not finite")
        latest_s = np.maximum.accumulate(np.where(kept, times_s, -np.inf), axis=1)
        goes_back = (times_s <= np.pad(latest_s[:, :-1], ((0, 0), (1, 0)), constant_values=-np.inf)) & kept
        faults.add(block.modes[goes_back.any(axis=1)], "times that do not increase")


def too_fast(times_s: Array, x_m: Array, y_m: Array, kept: Array | None = None) -> Array:
    """Which paths have a step over the limit, from the origin or the last kept point. Times are all above 0."""
    if kept is not None and not kept.all():
        last = np.maximum.accumulate(np.where(kept, np.arange(1, kept.shape[1] + 1), 0), axis=1)
        times_s, x_m, y_m = (
            np.take_along_axis(np.pad(np.broadcast_to(each, kept.shape), ((0, 0), (1, 0))), last, axis=1)
            for each in (times_s, x_m, y_m)
        )
    with np.errstate(invalid="ignore", over="ignore"):
        step_s = np.diff(times_s, prepend=0)
        step_s = np.where(step_s == times_s, np.maximum(step_s, _MIN_FIRST_STEP_S), step_s)
        squares_m2 = np.zeros(x_m.shape)
        for axis_m in map(np.ascontiguousarray, (x_m, y_m)):
            # End to end, which is several times faster than row by row.
            steps_m = np.empty(axis_m.shape)
            np.subtract(axis_m.ravel()[1:], axis_m.ravel()[:-1], out=steps_m.ravel()[1:])
            steps_m[:, 0] = axis_m[:, 0]
            squares_m2 += np.square(steps_m, out=steps_m)
        is_over = squares_m2 > np.square(MAX_SPEED_MPS * step_s)
    return np.asarray(is_over.any(axis=1)) if is_over.any() else np.zeros(len(x_m), dtype=bool)


def path_part(times_s: Array, x_m: Array, y_m: Array, heading_rad: Array | None, kept: Array | None) -> pa.StructArray:
    """A path per row, of its `kept` points; NULL without any. One with a heading that is not finite has none."""
    columns = {"t": np.broadcast_to(times_s, x_m.shape), "x": x_m, "y": y_m, "heading": heading_rad}
    lengths = np.full(len(x_m), x_m.shape[1])
    absent = None
    if heading_rad is not None:
        absent = {"heading": np.asarray((~np.isfinite(heading_rad) & (True if kept is None else kept)).any(axis=1))}
    if kept is not None and not kept.all():
        lengths, columns = kept.sum(axis=1), {name: None if v is None else v[kept] for name, v in columns.items()}
    return point_lists(lengths, columns, absent)


def path_column(rows: int, parts: Sequence[tuple[Array, pa.StructArray]]) -> pa.StructArray:
    return scattered(rows, parts, PATH_TYPE)
