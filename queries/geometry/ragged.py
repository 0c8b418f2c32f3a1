"""Lists of uneven length, laid end to end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivehouse.queries.lazy import lazy

Array = NDArray[Any]


def members(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Every number of every range, after the position of its range."""
    counts = stops - starts
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (starts - (np.cumsum(counts) - counts))[owners]


def list_offsets(column: Any) -> Array:
    """Of an Arrow column of lists."""
    lengths = (chunk.value_lengths().fill_null(0).to_numpy() for chunk in column.chunks)
    return np.cumsum(np.concatenate([[0], *lengths]), dtype=np.int64)


def list_values(column: Any) -> Array:
    parts = [chunk.flatten().to_numpy(zero_copy_only=False) for chunk in column.chunks if len(chunk)]
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0), *parts])


@dataclass(frozen=True)
class Bounds:
    """Rectangles along the axes."""

    low: Array  # (2, rectangles): x and y.
    high: Array

    @classmethod
    def of_rows(cls, places: Array) -> "Bounds":
        parts = np.stack([places.real, places.imag])
        return cls(parts.min(axis=2), parts.max(axis=2))

    def near(self, own: Array, other: "Bounds", others: Array, margin: Array | float = 0) -> Array:
        """For pairs of one of these and one of the other's."""
        is_near = (self.low.take(own, 1) <= other.high.take(others, 1) + margin) & (
            other.low.take(others, 1) <= self.high.take(own, 1) + margin
        )
        return np.asarray(is_near[0] & is_near[1])


@dataclass(frozen=True)
class Lines:
    """Lines through one or more places each, in order of the scene that they belong to."""

    scenes: Array  # Each line's scene, as a number.
    offsets: Array
    places: Array

    @classmethod
    def of_columns(cls, scenes: Array, x: Any, y: Any) -> "Lines":
        offsets = list_offsets(x)
        places = np.empty(offsets[-1], complex)
        places.real, places.imag = list_values(x), list_values(y)
        return cls(scenes, offsets, places)

    @lazy
    def bounds(self) -> Bounds:
        parts, starts = (self.places.real, self.places.imag), self.offsets[:-1]
        return Bounds(
            *(np.stack([extreme.reduceat(part, starts) for part in parts]) for extreme in (np.minimum, np.maximum))
        )

    def has_any(self, scenes: Array) -> Array:
        return np.asarray(np.searchsorted(self.scenes, scenes) < np.searchsorted(self.scenes, scenes, "right"))

    def of_scenes(self, scenes: Array) -> tuple[Array, Array]:
        """Every pair of a position in `scenes` and a line of that scene."""
        return members(np.searchsorted(self.scenes, scenes), np.searchsorted(self.scenes, scenes, "right"))

    def segments(self, lines: Array, *, closed: bool) -> tuple[Array, Array, Array]:
        """For each segment of these lines: the position in `lines`, and the numbers of its first and last place."""
        starts, stops = self.offsets[lines], self.offsets[lines + 1]
        owners, firsts = members(starts, stops if closed else stops - 1)
        lasts = firsts + 1
        if closed:
            lasts[np.cumsum(stops - starts) - 1] = starts
        return owners, firsts, lasts

    def nearest(self, places: Array, scenes: Array, *, closed: bool) -> tuple[Array, Array, Array]:
        """For each place, the nearest point on its scene's lines, with the first and last place of that segment."""
        asked, lines = self.of_scenes(scenes)
        # No line is nearer than its bounds, and the nearest is no further than any line's first place.
        parts = np.stack([places.real, places.imag])[:, asked]
        least = np.hypot(*np.maximum(self.bounds.low[:, lines] - parts, parts - self.bounds.high[:, lines]).clip(0))
        most = np.abs(self.places[self.offsets[lines]] - places[asked])
        is_kept = least <= most[_least_of_each(asked, most)][asked] + 1e-9
        owners, firsts, lasts = self.segments(lines[is_kept], closed=closed)
        asked = asked[is_kept][owners]
        starts, steps = self.places[firsts], self.places[lasts] - self.places[firsts]
        shares = ((places[asked] - starts) * steps.conj()).real / np.maximum((steps * steps.conj()).real, 1e-12)
        points = starts + shares.clip(0, 1) * steps
        best = _least_of_each(asked, np.abs(points - places[asked]))
        return points[best], firsts[best], lasts[best]


def _least_of_each(groups: Array, values: Array) -> Array:
    """The position of each group's least value. The groups are 0, 1, 2 and so on, in order."""
    least = np.minimum.reduceat(values, np.flatnonzero(np.diff(groups, prepend=-1)))
    found = np.flatnonzero(values == least[groups])
    return np.asarray(found[np.diff(groups[found], prepend=-1) > 0])
