"""The other agents' tracks, and where each is at any time."""

from dataclasses import dataclass

import numpy as np

from drivehouse.queries.geometry.ragged import Array, Bounds, Lines, members
from drivehouse.queries.lazy import lazy

# As in the macro _track_step.
_TOLERANCE_S, MAX_GAP_S = 0.001, 0.25
_SLOT_S = 30


def _slots(times_s: Array) -> Array:
    return np.asarray(np.nan_to_num(times_s) // _SLOT_S, np.int64)


@dataclass(frozen=True)
class Tracks:
    lines: Lines
    sizes_m: Array  # (tracks,)
    times_s: Array  # Of each place of `lines`.
    headings_rad: Array
    max_gaps_s: Array  # (tracks,): in a longer hole, the agent is absent.

    @lazy
    def _spans_s(self) -> tuple[Array, Array, Array]:
        """Each track's first and last time, and a shift that puts it after the track before on one clock."""
        first_s, last_s = self.times_s[self.lines.offsets[:-1]], self.times_s[self.lines.offsets[1:] - 1]
        return first_s, last_s, np.cumsum(last_s - first_s + 1) - last_s

    @lazy
    def _clock_s(self) -> Array:
        """With it, one interpolation serves all tracks."""
        return np.asarray(self.times_s + np.repeat(self._spans_s[2], np.diff(self.lines.offsets)))

    def _on_the_clock(self, tracks: Array, times_s: Array) -> tuple[Array, Array]:
        """For (tracks, times): those times on the one clock, and whether they lie within the track."""
        first_s, last_s, shift_s = (values[tracks, None] for values in self._spans_s)
        is_there = (first_s - _TOLERANCE_S <= times_s) & (times_s <= last_s + _TOLERANCE_S)
        return times_s.clip(first_s, last_s) + shift_s, is_there

    def _steps_around(self, clock_s: Array) -> tuple[Array, Array, Array]:
        """The places before and after each time, and the seconds between them."""
        after = np.searchsorted(self._clock_s, clock_s - _TOLERANCE_S)
        before = after - (self._clock_s[after] > clock_s + _TOLERANCE_S)
        return before, after, self._clock_s[after] - self._clock_s[before]

    def places_at(self, tracks: Array, times_s: Array) -> tuple[Array, Array]:
        """For (tracks, times): each one's place, also within a gap; and whether the time lies within the track."""
        clock_s, is_there = self._on_the_clock(tracks, times_s)
        return np.interp(clock_s, self._clock_s, self.lines.places), is_there

    def is_in_gap(self, tracks: Array, times_s: Array) -> Array:
        """For (tracks, times)."""
        step_s = self._steps_around(self._on_the_clock(tracks, times_s)[0])[2]
        return np.asarray(step_s > self.max_gaps_s[tracks, None] + 1e-6)

    def facings_at(self, tracks: Array, times_s: Array) -> Array:
        """For (tracks, times): unit directions."""
        clock_s = self._on_the_clock(tracks, times_s)[0]
        before, after, step_s = self._steps_around(clock_s)
        share = ((clock_s - self._clock_s[before]) / np.maximum(step_s, _TOLERANCE_S)).clip(0, 1)
        facings = (1 - share) * np.exp(1j * self.headings_rad[before]) + share * np.exp(1j * self.headings_rad[after])
        lengths = np.abs(facings)
        return np.asarray(np.divide(facings, lengths, out=np.ones_like(facings), where=lengths > 0))

    def bounds_during(self, tracks: Array, spans_s: Array) -> Bounds:
        """Around where each track is from a first to a last time, which are (tracks, 2)."""
        clock_s = self._on_the_clock(tracks, spans_s)[0]
        firsts = np.maximum(np.searchsorted(self._clock_s, clock_s[:, 0]) - 1, self.lines.offsets[tracks])
        stops = np.minimum(np.searchsorted(self._clock_s, clock_s[:, 1]) + 1, self.lines.offsets[tracks + 1])
        places_m = self.lines.places[members(firsts, stops)[1]]
        return Lines(tracks, np.append(0, np.cumsum(stops - firsts)), places_m).bounds

    def others_at(self, scenes: Array, own_tracks: Array, times_s: Array) -> tuple[Array, Array]:
        """For (frames, times): each other agent's frame, and its (agents, times) places, NaN where it is absent."""
        frames, tracks = self.present(scenes, times_s)
        frames, tracks = (values[tracks != own_tracks[frames]] for values in (frames, tracks))
        if not len(tracks):
            return frames, np.empty((0, times_s.shape[1]), complex)
        places_m, is_there = self.places_at(tracks, times_s[frames])
        is_there &= ~self.is_in_gap(tracks, times_s[frames])
        places_m[~is_there] = complex(np.nan, np.nan)
        return frames[is_there.any(axis=1)], places_m[is_there.any(axis=1)]

    @lazy
    def _by_slot(self) -> tuple[Array, Array, Array]:
        """Time is cut into slots. In order: the key of each scene and slot of each track, and that track.

        Also each track's first slot. With these, a moment of a long recording meets only the tracks near it in time.
        """
        first, last = (_slots(times_s) for times_s in self._spans_s[:2])
        tracks, slots = members(first, last + 1)
        order = np.argsort(keys := self.lines.scenes[tracks] + 1j * slots, kind="stable")
        return keys[order], tracks[order], first

    def present(self, scenes: Array, times_s: Array) -> tuple[Array, Array]:
        """Each pair of a row of (rows, times) and a track of its scene that runs between its first and last time."""
        keys, tracks, first_slots = self._by_slot
        first, last = _slots(times_s[:, 0] - _TOLERANCE_S), _slots(times_s[:, -1] + _TOLERANCE_S)
        starts, stops = (
            keys.searchsorted(scenes + 1j * first),
            keys.searchsorted(scenes + 1j * last, "right"),
        )
        paths, entries = members(starts, stops)
        is_first_shared = keys.imag[entries] == np.maximum(first[paths], first_slots[tracks[entries]])
        paths, tracks = paths[is_first_shared], tracks[entries[is_first_shared]]
        first_s, last_s, _ = self._spans_s
        is_there = first_s[tracks] <= times_s[paths, -1] + _TOLERANCE_S
        is_there &= last_s[tracks] >= times_s[paths, 0] - _TOLERANCE_S
        return paths[is_there], tracks[is_there]
