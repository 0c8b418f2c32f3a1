"""What every kind of task provides, and the steps that all of them share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from drivehouse.queries.errors import DrivehouseError, unknown_name
from drivehouse.queries.evaluation.groups import Group, Tally, tally
from drivehouse.queries.evaluation.intervals import Estimate, Interval, Sample, with_interval
from drivehouse.queries.evaluation.selection import Frames, Selection, select_frames
from drivehouse.queries.evaluation.student import ERROR_RATE
from drivehouse.queries.facts import TRAINING, Facts
from drivehouse.queries.labels import CROSSING_TRUTHS, TASKS
from drivehouse.queries.metrics import SHARE, Metric
from drivehouse.queries.model_fields import Fields
from drivehouse.queries.report import SYNTHETIC_NOTE
from drivehouse.queries.sqltext import Connection, Row, fetch_rows, kept, literal

MIN_RANKED_COVERAGE = 0.9
# Figures that differ in one of these are never pooled, nor ranked together. A board is a variant or a truth.
RANKING = ("split", "board", "horizon_s")


@dataclass(frozen=True)
class Rules:
    """How the selected frames are scored."""

    task: str | None = None
    truth: str | None = None
    horizons_s: tuple[float, ...] = ()  # None means the dataset's nominal one.
    k: int | None = None
    common: bool = False
    metrics: tuple[str, ...] = ()  # The first ranks.
    models: tuple[str, ...] = ()  # Patterns. None means all.
    group: tuple[str, ...] = ()  # Fields. The models that agree in them are the runs of one row.
    against: str | None = None
    best: str | None = None  # The field that tells a run's checkpoints apart.
    best_on: str | None = None

    def __post_init__(self) -> None:
        if self.task not in (None, *TASKS):
            raise unknown_name("task", str(self.task), TASKS)
        if self.truth not in (None, *CROSSING_TRUTHS):
            raise unknown_name("truth", str(self.truth), CROSSING_TRUTHS)
        if not all(0 < horizon_s < math.inf for horizon_s in self.horizons_s):
            raise DrivehouseError("--horizon must be a number of seconds above 0.")
        if self.k is not None and self.k < 1:
            raise DrivehouseError("--k must be 1 or more.")
        if self.best_on and not self.best:
            raise DrivehouseError("--best-on needs --best FIELD, such as --best step.")
        if self.best in self.group:
            raise DrivehouseError(
                f"--best {self.best} leaves one {self.best} of each run, so drop --group {self.best}."
            )


class Run(NamedTuple):
    model: str
    variant: str | None
    horizon_s: float


@dataclass(frozen=True)
class PathRequest:
    runs: Sequence[Run]
    metrics: Sequence[Metric]
    k: int | None = None
    frames: Frames | None = None  # Other frames need not be scored.


class Warehouse(Connection, Protocol):
    """A session: its views, and what SQL alone cannot give."""

    @property
    def provenance(self) -> str: ...

    def facts(self, dataset: str) -> Facts: ...

    def tables(self, dataset: str) -> set[str]: ...

    def model_fields(self, dataset: str) -> Mapping[str, Fields]: ...

    def saved_metrics(self, asked: tuple[str, ...]) -> Mapping[str, Metric]: ...

    def path_baselines(self, dataset: str) -> tuple[str, ...]: ...

    def path_scores(self, dataset: str, request: PathRequest) -> str: ...


@dataclass(frozen=True)
class Figure:
    """Something that a task's models can be ranked by."""

    name: str
    unit: str
    less_is_better: bool
    column: str  # Each item's own value, by which two models are compared on it.
    description: str
    sample_of: Callable[[Group], Sample | None]  # None where the model has no such figure.

    def sample(self, group: Group) -> Sample | None:
        if self.name not in group.samples:
            group.samples[self.name] = self.sample_of(group)
        return group.samples[self.name]

    def with_interval(self, sample: Sample | None) -> Row:
        if sample is None:
            return with_interval(self.name, None, (None, None))
        estimate = sample.estimate()
        return with_interval(self.name, estimate.value, estimate.share() if self.unit == SHARE else estimate.positive())

    def of_difference(self, estimate: Estimate, error_rate: float = ERROR_RATE) -> Interval:
        return estimate.of_shares(error_rate) if self.unit == SHARE else estimate.symmetric(error_rate)

    def p_value(self, difference: Estimate) -> float | None:
        return (difference.widened_for_shares() if self.unit == SHARE else difference).p_value()


class Scoring(ABC):
    """One task on one dataset.

    Its items have the columns model, board, horizon_s, scene_id, frame, item and status, those of its figures, and,
    once selected, split and slice. Items whose status is no_truth are only counted.
    """

    board_name: str
    no_truth_means = ""
    by_side = False
    reads_items_cheaply = False

    def __init__(self, warehouse: Warehouse, dataset: Row, task: str, selection: Selection, rules: Rules) -> None:
        self.warehouse, self.dataset, self.task, self.selection, self.rules = warehouse, dataset, task, selection, rules
        self.name: str = dataset["dataset"]
        self.facts = warehouse.facts(self.name)
        self.submissions = fetch_rows(
            warehouse, f"FROM submissions WHERE dataset = {literal(self.name)} AND task = {literal(task)} ORDER BY ALL"
        )
        self._remarks: list[str] = []
        known = {figure.name: figure for figure in self.all_figures()}
        for name in rules.metrics:
            if name not in known:
                raise unknown_name(f"metric for task {task}", name, known)
        self.figures = [known[name] for name in dict.fromkeys(rules.metrics)] or [next(iter(known.values()))]

    @abstractmethod
    def all_figures(self) -> Iterable[Figure]:
        """The default one comes first."""

    def baselines(self) -> tuple[str, ...]:
        """The models that are listed without being submitted."""
        return ()

    @abstractmethod
    def plain_sql(self) -> str:
        """A query for the items of all frames, which any session can run."""

    def scored_sql(self, models: Sequence[str] | None) -> str:
        """A query for at least these models' items on the selected frames, which only this session need run."""
        return self.plain_sql()

    def completed_sql(self, selected: str) -> str:
        """Adds what depends on which items were selected."""
        return selected

    @abstractmethod
    def columns(self) -> Mapping[str, str]:
        """What its figures need of each item, for `groups_of`."""

    @abstractmethod
    def measure(self, group: Group) -> Row:
        """The figures of one leaderboard row."""

    def coverage(self, group: Group) -> float:
        return group.count("ok") / group.items

    def row(self, group: Group) -> Row:
        return {"frames": group.items, "coverage": self.coverage(group), **self.measure(group)}

    @abstractmethod
    def definitions(self) -> list[str]:
        """The notes that the figures rest on."""

    @abstractmethod
    def protocol(self) -> list[str]:
        """The gist of those, for a caption."""

    def shown_figures(self, rows: Sequence[Row]) -> list[Figure]:
        """Those of a paper's table: the ones that were asked for, else all that these rows have."""
        if self.rules.metrics:
            return self.figures
        return [each for each in self.all_figures() if any(row.get(each.name) is not None for row in rows)]

    def sections(self, items: str, tallies: Sequence[Tally]) -> dict[str, list[Row]]:
        return {}

    @cached_property
    def stated_frames(self) -> Frames:
        return select_frames(self.warehouse, self.name, self.selection, by_side=self.by_side)

    @cached_property
    def frames(self) -> Frames:
        return self.stated_frames.computed(self.warehouse)

    def items(self, models: Sequence[str] | None = None) -> str:
        """A query for the selected items, which is cheap to run again."""
        sql = self.selected_sql(self.scored_sql(models), self.frames, models)
        return sql if self.reads_items_cheaply and not self.rules.common else kept(self.warehouse, sql)

    def selected_sql(self, scored: str, frames: Frames, models: Sequence[str] | None) -> str:
        sql = frames.of(scored, side="board")
        if models:
            sql += f"\nWHERE model IN {literal(list(models))}"
        if self.rules.common:
            item = "board, horizon_s, given.scene_id, given.frame, item"
            sql += f"\nQUALIFY bool_and(status IN ('ok', 'no_truth')) OVER (PARTITION BY {item})"
        return self.completed_sql(sql)

    def tallies(self, items: str) -> list[Tally]:
        """One per row to report, training splits last. A split that no model answered has none, unless named."""
        counted = tally(self.warehouse, items, ["split", "board", "slice", "horizon_s", "model"])
        submitted = {row["model"] for row in self.submissions}
        answered = {
            (each.key["board"], each.key["split"])
            for each in counted
            if each.key["model"] in submitted and each.items > each.statuses.get("missing", 0)
        }
        boards = set() if self.selection.splits else {board for board, _ in answered}
        wanted = [e for e in counted if e.key["board"] not in boards or (e.key["board"], e.key["split"]) in answered]
        if left_out := {each.key["split"] for each in counted} - {each.key["split"] for each in wanted}:
            names = ", ".join(sorted(name or "(none)" for name in left_out))
            self._remarks.append(f"{self.name}: no listed model answered in split {names}, which is left out.")
        for horizon_s in self.rules.horizons_s or [None]:
            self._require_items([each for each in wanted if horizon_s in (None, each.key["horizon_s"])], horizon_s)
        in_training = {split for split, role in self.facts.split_roles.items() if role == TRAINING}
        return sorted((each for each in wanted if each.items), key=lambda each: each.key["split"] in in_training)

    def _require_items(self, tallies: list[Tally], horizon_s: float | None) -> None:
        runs = dict.fromkeys(((each.key["board"], each.key["model"]) for each in tallies), 0)
        for each in tallies:
            runs[each.key["board"], each.key["model"]] += each.without_truth
        without_truth = max(runs.values(), default=0)
        at = f" at {horizon_s:g} s" if horizon_s else ""
        if not any(each.items for each in tallies):
            raise DrivehouseError(self.why_nothing(without_truth, at))
        if without_truth:
            self._remarks.append(f"{self.name}: not scored{at} are {without_truth:,} {self.no_truth_means}.")

    def why_nothing(self, without_truth: int, at: str) -> str:
        if not self.submissions and not self.baselines():
            return f"Nothing was submitted for task {self.task} on {self.name}. See `drivehouse submit`."
        if without_truth:
            nominal = f" Its nominal horizon is {self.facts.horizon_s:g} s." if at else ""
            return f"Nothing to score{at}: {self.name} has only {self.no_truth_means}.{nominal}"
        filters = [*self.selection.options, *["--common"] * self.rules.common]
        left = f" is left by {' and '.join(filters)}" if filters else ""
        return f"Nothing to score: no frame of {self.name} with a truth for task {self.task}{left}."

    def submissions_behind(self, key: Row) -> list[Row]:
        """A row of hazards has two, and a baseline's has none."""
        own = (row for row in self.submissions if row["model"] == key["model"])
        return [row for row in own if self.task != "trajectory" or row["variant"] == key["board"]]

    def truth_changed(self, key: Row) -> bool:
        return any(row["truth_changed"] for row in self.submissions_behind(key))

    def why_unranked(self, group: Group) -> str | None:
        """Its figures are then not its own, or not of what it meant."""
        if any(row["misread"] for row in self.submissions_behind(group.key)):
            return "looks misread"
        if rounded(self.coverage(group)) < MIN_RANKED_COVERAGE:
            return f"answered under {MIN_RANKED_COVERAGE:.0%} of the frames"
        return None

    def labels(self, key: Row) -> Row:
        """The output columns that say what a row is about. `tidy` names the slices."""
        return {
            "dataset": self.name,
            "split": key["split"],
            **({self.board_name: key["board"]} if key.get("board") is not None else {}),
            **(key.get("slice") or {}),
            **({"horizon": key["horizon_s"]} if len(self.rules.horizons_s) > 1 and "horizon_s" in key else {}),
        }

    def notes(self, models: Sequence[str] | None = None) -> list[str]:
        notes = [
            *([SYNTHETIC_NOTE] if self.dataset["synthetic"] else []),
            *self.definitions(),
            *filter(None, [self.facts.cautions.get(self.task)]),
            "Intervals are 95%, with the scene as the unit.",
            *(["--common: only what every listed model answered is scored."] if self.rules.common else []),
            *self._remarks,
        ]
        for row in self.submissions:
            if models is None or row["model"] in models:
                remarks = (
                    row["warning"],
                    row["truth_changed"] and "it was made before the truth changed, and is scored against today's.",
                    row["misread"] and f"it has no rank and gets no verdict, since it looks misread: {row['misread']}",
                )
                notes += [f"{row['model']} on {self.name}: {remark}" for remark in remarks if remark]
        return notes


def ranking_of(key: Row, *more: str) -> str:
    """Equal for the rows that are ranked together. A slice's value need not be hashable."""
    return repr([key[name] for name in (*RANKING, *more)])


def tidy(rows: Sequence[Row], selection: Selection) -> list[Row]:
    """Give all rows the same columns, name the slices after theirs, and leave out flags that no row has.

    Rounding hides the order in which threads happened to add, so equal figures are equal.
    """
    names: list[str] = []
    for shape in dict.fromkeys(map(tuple, rows)):
        position = 0
        for name in shape:
            if name not in names:
                names.insert(position, name)
            position = names.index(name) + 1
    flags = [name for name in names if name.startswith("truth_changed")]
    if not any(row.get(name) for name in flags for row in rows):
        names = [name for name in names if name not in flags]
    shown = {name: name for name in names}
    for number, by in enumerate(selection.slices):
        if f"by_{number}" in shown:
            shown[f"by_{number}"] = by if by not in names else f"slice_{number + 1}" if number else "slice"
    return [
        {title: (_significant if name == "p_value" else rounded)(row.get(name)) for name, title in shown.items()}
        for row in rows
    ]


def _significant(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.8g}")


def rounded(value: Any) -> Any:
    return round(value, 10) + 0.0 if isinstance(value, float) else value
