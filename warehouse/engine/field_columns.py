"""The keys of frames.extra that a dataset declares, as columns of samples."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from drivehouse.queries.sqltext import quote_name, quote_text
from drivehouse.warehouse.schema import BIGINT, DOUBLE, TABLES, TEXT
from drivehouse.warehouse.store.snapshot import Dataset

_TAKEN = {
    *(column.name for table in ("frames", "scenes", "trajectories") for column in TABLES[table].columns),
    *("maneuver", "hazard", "hazard_category", "edited_image"),
}


@dataclass
class FieldColumn:
    keys: dict[str, str] = field(default_factory=dict)  # By dataset.
    types: set[str] = field(default_factory=set)

    def takes(self, dataset: str, sql_type: str) -> bool:
        """One dataset's text must not turn another's numbers into text."""
        types = self.types | {sql_type}
        return dataset not in self.keys and (len(types) == 1 or types == {BIGINT, DOUBLE})

    def sql(self, name: str) -> str:
        cases = (f"WHEN {quote_text(dataset)} THEN extra ->> {_pointer(key)}" for dataset, key in self.keys.items())
        return f"CASE dataset {' '.join(cases)} END::{common_type(self.types)} AS {quote_name(name)}"


def field_columns(datasets: Iterable[Dataset]) -> dict[str, FieldColumn]:
    """By name. A name that is taken gets the prefix source_, as often as needed; earlier datasets keep theirs."""
    columns: dict[str, FieldColumn] = {}
    for dataset in datasets:
        for key, sql_type in sorted(dataset.facts.fields.items(), key=lambda pair: pair[0].lower() in _TAKEN):
            name = key.lower()
            while name in _TAKEN or not columns.setdefault(name, FieldColumn()).takes(dataset.name, sql_type):
                name = f"source_{name}"
            columns[name].keys[dataset.name] = key
            columns[name].types.add(sql_type)
    return columns


def common_type(types: set[str]) -> str:
    """The SQL type that holds values of all these scalar types."""
    if len(types) == 1:
        return next(iter(types))
    return DOUBLE if types == {DOUBLE, BIGINT} else TEXT


def _pointer(key: str) -> str:
    return quote_text("/" + key.replace("~", "~0").replace("/", "~1"))
