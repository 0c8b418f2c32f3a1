"""A run of users' rows as columns, under our names for their fields."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.queries.errors import InputError, unknown_name

Column = Any  # An Arrow array; or a list, where the values came one by one and may differ in type.
Reject = Callable[[InputError], None]

LOG_WEIGHTS = ("log_probabilities", "log_probs", "logprobs", "log_prob", "logits", "logit")
# Other names that need no --map, the likeliest first.
ALIASES = {
    "scene_id": ("clip_id", "scenario_id"),
    "frame": ("timestamp_us",),
    "agent": ("track_id", "agent_id"),
    "mode": ("mode_index", "mode_id"),
    "step": ("timestep", "point"),
    "heading": ("yaw",),
    "valid": ("future_valid", "valid_mask", "future_mask", "gt_mask", "is_valid", "mask"),
    "past_valid": ("past_mask",),
    "probabilities": ("probability", "probs", "prob", *LOG_WEIGHTS, "confidences", "confidence", "scores", "score"),
}


def may_be_weights(name: str) -> bool:
    return bool(re.search(r"prob(?!lem|e)|conf(?!ig)|score|weight|logit|likelihood|^(log_?)?pi?$", name))


def stop(error: InputError) -> None:
    raise error


def spellings(*names: str) -> list[str]:
    return [each for name in names for each in (name, *ALIASES.get(name, ()))]


def error_at(origin: str, unit: str, number: int, reason: str) -> InputError:
    return InputError(origin, reason, number) if unit == "line" else InputError(origin, f"{unit} {number}: {reason}")


@dataclass(frozen=True)
class Batch:
    origin: str
    unit: str  # What `numbers` count, from 1: line, row or entry.
    numbers: Array
    columns: dict[str, Column]
    is_nested_by_agent: bool = False  # It came as {scene: {agent: {frame: fields}}}.

    def __len__(self) -> int:
        return len(self.numbers)

    def names_of(self, name: str) -> list[str]:
        return [each for each in spellings(name) if each in self.columns]

    def column(self, name: str) -> Column | None:
        return next((self.columns[each] for each in self.names_of(name)), None)

    def error(self, row: int | np.integer[Any], reason: str) -> InputError:
        return error_at(self.origin, self.unit, int(self.numbers[row]), reason)


def missing_field(name: str, present: Iterable[str]) -> str:
    return f"missing field {name} (the fields are {', '.join(islice(present, 30))}; --map {name}=THEIRS names another)"


@dataclass(frozen=True)
class Fields:
    """What a caller looks for in the rows."""

    names: Collection[str]
    main: str  # The one that a bare value fills, as in {scene_id: value}.
    renames: Mapping[str, str] = field(default_factory=dict)  # Ours to theirs; to "" for a field to pass over.
    keeps_others: bool = False

    def __post_init__(self) -> None:
        for ours in self.renames:
            if ours not in self.names:
                raise unknown_name("field (the left side of --map FIELD=THEIRS)", ours, self.names)

    def theirs(self, *names: str) -> set[str]:
        """The folded names under which the data may hold these fields."""
        return {
            folded(each)
            for name in names
            for each in ([self.renames[name]] if name in self.renames else spellings(name))
        }

    def renamed(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """The columns under folded names. A field that --map names displaces any other of that meaning."""
        taken = {
            ours: [theirs] if theirs in columns else [name for name in columns if folded(name) == folded(theirs)]
            for ours, theirs in self.renames.items()
        }
        gone = {name for names in taken.values() for name in names}
        displaced = set(spellings(*self.renames)) if not self.keeps_others else set(self.renames)
        displaced |= set(spellings(*(ours for ours, theirs in self.renames.items() if not theirs)))
        by_name: dict[str, list[str]] = {}
        for name in columns:
            if name not in gone and folded(name) and folded(name) not in displaced:
                by_name.setdefault(folded(name), []).append(name)
        by_name |= {ours: names for ours, names in taken.items() if names and self.renames[ours]}
        return {name: _merged(names, columns) for name, names in by_name.items()}


def folded(name: str) -> str:
    return name.strip().lower()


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
            f"the fields {' and '.join(names)} differ only in letter case. Rename one, or name it with --map"
        )
    return first
