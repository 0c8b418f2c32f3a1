"""A run of users' rows as columns, under our names for their fields."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.field_paths import EACH_ITEM, existing_paths, is_nested, steps_of
from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.queries.errors import InputError, unknown_name

Column = Any  # An Arrow array; or a list, where the values came one by one and may differ in type.
Reject = Callable[[InputError], None]

LISTED_FIELDS = 60
LOG_WEIGHTS = ("log_probabilities", "log_probs", "logprobs", "log_prob", "logits", "logit")
# Other names that need no --map, the likeliest first.
ALIASES = {
    "scene_id": ("clip_id", "scenario_id"),
    "frame": ("timestamp_us",),
    "agent": ("track_id", "agent_id"),
    "mode": ("mode_index", "mode_id"),
    "step": ("timestep", "point"),
    "heading": ("yaw", "yaw_rad", "psi_rad", "heading_rad"),
    "heading_deg": ("yaw_deg",),
    "latitude": ("lat",),
    "longitude": ("lon", "lng"),
    "object_type": ("agent_type",),
    "valid": ("future_valid", "valid_mask", "future_mask", "gt_mask", "is_valid", "mask"),
    "past_valid": ("past_mask",),
    "probabilities": ("probability", "probs", "prob", *LOG_WEIGHTS, "confidences", "confidence", "scores", "score"),
}


def may_be_weights(name: str) -> bool:
    return bool(re.search(r"prob(?!lem|e)|conf(?!ig)|score|weight|logit|likelihood|^(log_?)?pi?$", name))


def stop(error: InputError) -> None:
    raise error


@lru_cache(4096)
def spellings(*names: str) -> tuple[str, ...]:
    return tuple(spelling for name in names for spelling in (name, *ALIASES.get(name, ())))


def error_at(origin: str, unit: str, number: int, reason: str) -> InputError:
    return InputError(origin, reason, number) if unit == "line" else InputError(origin, f"{unit} {number}: {reason}")


@dataclass(frozen=True)
class Batch:
    origin: str
    unit: str  # What `numbers` count, from 1: line, row, entry or item.
    numbers: Array
    columns: dict[str, Column]
    is_nested_by_agent: bool = False  # It came as {scene: {agent: {frame: fields}}}.
    row_origins: Array | None = None  # Each row's file, where small files were joined. `origin` is then the first.
    given_paths: tuple[str, ...] = ()  # The source's fields as --map names them, where the rows came out of nesting.
    parts_beside: tuple[str, ...] = ()  # Of a JSON object whose rows lie in one part: others that could hold them.

    def __len__(self) -> int:
        return len(self.numbers)

    def names_of(self, name: str) -> list[str]:
        return [spelling for spelling in spellings(name) if spelling in self.columns]

    def column(self, name: str) -> Column | None:
        return next((self.columns[spelling] for spelling in self.names_of(name)), None)

    def field_paths(self) -> Sequence[str]:
        """The fields that a refusal lists, nested ones too."""
        return self.given_paths or existing_paths(self.columns)

    def origin_of(self, row: int | np.integer[Any]) -> str:
        return self.origin if self.row_origins is None else str(self.row_origins[row])

    def error(self, row: int | np.integer[Any], reason: str) -> InputError:
        return error_at(self.origin_of(row), self.unit, int(self.numbers[row]), reason)


def missing_field(name: str, present: Iterable[str]) -> str:
    listed = islice(present, LISTED_FIELDS)
    return f"missing field {name} (the fields are {', '.join(listed)}; --map {name}=THEIRS names another)"


@dataclass(frozen=True)
class Fields:
    """What a caller looks for in the rows."""

    names: Collection[str]
    main: str  # The one that a bare value fills, as in {scene_id: value}.
    renames: Mapping[str, str] = field(default_factory=dict)  # Ours to theirs; to "" for a field to pass over.
    keeps_others: bool = False
    inspects: Callable[[str], bool] | None = None  # Which other lists and objects are needed. By default, all.
    frame_key: str | None = None  # A field that names a frame alone. It then stands as the scene_id, with no frame.
    columns: Sequence[str] = ()  # The headings of a text file that has none.
    takes_any_name: bool = False  # On the left of --map. Otherwise a name of the user's own needs a nested field.

    def __post_init__(self) -> None:
        for ours, theirs in self.renames.items():
            is_further = self.takes_any_name or (self.keeps_others and is_nested(theirs))
            if ours not in self.names and (not is_further or self.is_mistyped(ours)):
                raise unknown_name("field (the left side of --map FIELD=THEIRS)", ours, self.names)

    def is_mistyped(self, name: str) -> bool:
        """Whether a name is so like that of a field which is looked for that it must be meant as that."""
        return bool(difflib.get_close_matches(name, spellings(*self.names), cutoff=0.85))

    def is_read(self, heading: str) -> bool:
        """Whether a field is looked for, or `inspects` asks for it."""
        return bool(self.among([heading], *self.names) or (self.inspects and self.inspects(heading)))

    @cached_property
    def are_nested(self) -> bool:
        return any(map(is_nested, self.renames.values()))

    def theirs(self, *names: str) -> frozenset[str]:
        """The folded headings under which the data may hold these fields. A nested one lies under its first step."""
        return _headings(names, tuple(self.renames.items()))

    def among(self, headings: Iterable[str], *names: str) -> list[str]:
        """The headings that stand for these fields."""
        return spelt_like(headings, self.theirs(*names))

    def key_among(self, headings: Collection[str]) -> str | None:
        """The heading of a field with one value per row, which shows that an object holds columns."""
        keys = [
            "scene_id",
            *filter(None, [self.frame_key]),
            *["question_id", "id"] * ("question_id" in self.names),
            *["x"] * (self.main == "x"),
        ]
        keys = [key for key in keys if steps_of(self.renames.get(key, key))[1:2] != (EACH_ITEM,)]
        return next((heading for key in keys for heading in self.among(headings, key)), None)

    def renamed(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """The columns under our names, or else folded. A field that --map names displaces any other of that meaning."""
        taken = {
            ours: [theirs] if theirs in columns else spelt_like(columns, {folded(theirs)})
            for ours, theirs in self.renames.items()
        }
        gone = {name for names in taken.values() for name in names}
        displaced = set(spellings(*self.renames)) if not self.keeps_others else set(self.renames)
        displaced |= set(spellings(*(ours for ours, theirs in self.renames.items() if not theirs)))
        respellings = set(spellings(*self.names)) - set(map(folded, columns))
        by_name: dict[str, list[str]] = {}
        for heading in columns:
            name = snake_case(heading) if snake_case(heading) in respellings else folded(heading)
            if heading not in gone and name and name not in displaced:
                by_name.setdefault(name, []).append(heading)
        by_name |= {ours: names for ours, names in taken.items() if names and self.renames[ours]}
        if self.frame_key and self.frame_key in by_name and not self.renames.get("scene_id"):
            replaced = {*spellings("scene_id", "frame"), self.frame_key}
            by_name = {"scene_id": by_name[self.frame_key]} | {k: v for k, v in by_name.items() if k not in replaced}
        return {name: _merged(names, columns) for name, names in by_name.items()}


@lru_cache(256)
def _headings(names: tuple[str, ...], renames: tuple[tuple[str, str], ...]) -> frozenset[str]:
    mapped = {ours: theirs for ours, theirs in renames if ours in names}
    starts = (str(steps_of(theirs)[0]) for theirs in mapped.values())
    unmapped = spellings(*(name for name in names if name not in mapped))
    return frozenset(map(folded, (*unmapped, *mapped.values(), *starts)))


def folded(name: str) -> str:
    return name.strip().lower()


@lru_cache(4096)
def snake_case(heading: str) -> str:
    """scene_id for Scene ID, scene-id or sceneId, and time_s for Time (s)."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading.strip().rstrip(")]"))
    return re.sub(r"[\s_(\[-]+", "_", words).lower()


def spelt_like(headings: Iterable[str], names: Collection[str]) -> list[str]:
    """The headings that are one of these folded names, in any letter case and with any separator between words."""
    return [heading for heading in headings if folded(heading) in names or snake_case(heading) in names]


def _merged(names: list[str], columns: Mapping[str, Column]) -> Column:
    """One field that rows spell in different letter cases."""
    first, *others = (columns[name] for name in names)
    for other in others:
        if isinstance(first, list) and isinstance(other, list):
            pairs = list(zip(first, other, strict=True))
            if all(a is None or b is None or a == b for a, b in pairs):
                first = [b if a is None else a for a, b in pairs]
                continue
        elif isinstance(first, pa.Array) and isinstance(other, pa.Array):
            if first.equals(other) or other.null_count == len(other):
                continue
            if first.type == other.type and not (np.asarray(first.is_valid()) & np.asarray(other.is_valid())).any():
                first = pa.concat_arrays([first, other]).take(
                    np.arange(len(first)) + len(first) * np.asarray(first.is_null())
                )
                continue
        raise BadValueError(
            f"the fields {' and '.join(names)} differ only in letter case or spacing. Rename one, or name it with --map"
        )
    return first
