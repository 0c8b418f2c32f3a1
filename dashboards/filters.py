"""The sidebar's filter on frames, which Trajectories, Models and Export share."""

from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from drivehouse.dashboards import url
from drivehouse.dashboards.palette import MANEUVERS
from drivehouse.dashboards.query import MATCHING_TABLE, FreeFilter, Query, query
from drivehouse.dashboards.source import Source
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.sqltext import quote_text

_PARAMETERS = ("dataset", "split", "difficulty", "maneuver", "search", "where")
_BY_KEYS = f"(dataset, scene_id, frame) IN (SELECT (dataset, scene_id, frame) FROM {MATCHING_TABLE})"
_BY_SEARCH = "contains(lower(objective), lower($search))"
_WHERE_HINT = "A SQL condition on the columns of `samples`, as for `--where`. The SQL page lists them."


@dataclass(frozen=True)
class Filter:
    datasets: tuple[str, ...]
    split: str | None = None
    difficulty: str | None = None
    maneuver: str | None = None
    search: str = ""
    where: str = ""

    @property
    def equals(self) -> dict[str, str]:
        chosen = {"split": self.split, "difficulty": self.difficulty, "maneuver": self.maneuver}
        return {column: value for column, value in chosen.items() if value}

    @property
    def free(self) -> FreeFilter | None:
        return FreeFilter(self.datasets, self.where) if self.where else None

    @property
    def as_where(self) -> str | None:
        """The whole filter as the text of --where, for a command line that the user can copy."""
        conditions = [f"{column} = {quote_text(value)}" for column, value in self.equals.items()]
        conditions += [f"contains(lower(objective), lower({quote_text(self.search)}))"] if self.search else []
        if self.where:
            ending = "\n" if "--" in self.where else ""
            conditions.append(f"({self.where}{ending})" if conditions else self.where)
        return " AND ".join(conditions) or None

    @property
    def selection(self) -> Selection:
        """Text from the browser is bound, or else is run in the sandbox, which gives its frames' keys."""
        values = {name: value for name, value in self.equals.items() if name != "split"}
        where = [f"{name} = ${name}" for name in values]
        if self.search:
            where, values = [*where, _BY_SEARCH], values | {"search": self.search}
        splits, where = (self.split,) if self.split else (), where + [_BY_KEYS] * bool(self.where)
        return Selection(splits, tuple(where), values=values, wording=self.as_where and f"--where {self.as_where}")

    def applied(self, name: str) -> Query:
        """The rows of samples that it keeps, as a step of that name."""
        sql = f"FROM samples\nWHERE dataset IN ($dataset, $other_dataset) AND {self.selection.condition}"
        datasets = {"dataset": self.datasets[0], "other_dataset": self.datasets[-1]}
        return Query(free_filter=self.free).then(name, sql, **datasets, **self.selection.parameters)


def choose_dataset(datasets: Sequence[str], resets: Sequence[str] = ()) -> str:
    """Arriving by the menu, the page takes over the filter of the page before, if it has that dataset."""
    earlier = st.session_state.get("filter", {})
    if st.session_state.get("has_just_arrived") and not st.query_params and earlier.get("dataset") in datasets:
        url.put(**earlier)
    with st.sidebar:
        return url.choice("Dataset", "dataset", datasets, resets=(*_PARAMETERS[1:-1], *resets))


def filter_choices(source: Source, *datasets: str) -> dict[str, list[str] | None]:
    return source.rows(query("filter_choices", dataset=datasets[0], other_dataset=datasets[-1])).row(0, named=True)


def choose_filter(source: Source, *datasets: str, hint: str = _WHERE_HINT) -> Filter:
    found = filter_choices(source, *datasets)
    has_paths = set(datasets) & set(source.datasets("trajectories"))
    is_searchable = has_paths or st.query_params.get("search")
    with st.sidebar:
        chosen = Filter(
            datasets,
            url.optional_choice("Split", "split", found["splits"] or []),
            url.optional_choice("Difficulty", "difficulty", found["difficulties"] or []),
            url.optional_choice("Manoeuvre", "maneuver", MANEUVERS if has_paths else []),
            url.text("Objective contains", "search", "such as: turn") if is_searchable else "",
            url.text("Where", "where", "such as: speed > 10", hint),
        )
    stated = {name: st.query_params[name] for name in _PARAMETERS if name in st.query_params}
    if st.query_params.get("table", "samples") != "samples":
        stated.pop("where", None)  # It is on another table's columns, which the other pages do not have.
    st.session_state["filter"] = stated | {"dataset": datasets[0]}
    return chosen
