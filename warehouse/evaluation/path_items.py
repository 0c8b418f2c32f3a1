"""The items of the trajectory task: stored scores where they fit the question, and else scores computed now."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from drivehouse.queries.evaluation.columns import Columns, ReadColumn
from drivehouse.queries.evaluation.groups import ItemScenes
from drivehouse.queries.evaluation.protocols import Protocol
from drivehouse.queries.evaluation.trajectories import TrajectoryScoring
from drivehouse.queries.lazy import lazy
from drivehouse.queries.metrics import Metric
from drivehouse.queries.paths.arrays import Array
from drivehouse.queries.statuses import NO_TRUTH
from drivehouse.warehouse.derived.columns import DerivedColumns
from drivehouse.warehouse.derived.files import stored
from drivehouse.warehouse.derived.recipes import TASK, Recipe, score_recipes
from drivehouse.warehouse.engine.derived_views import scores_select
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.evaluation.item_sql import frames_of, path_items_sql
from drivehouse.warehouse.evaluation.items import Run, ScoredItems, cells_of, in_units
from drivehouse.warehouse.evaluation.unstored_scores import UnstoredScores
from drivehouse.warehouse.store.folder import read_files_sql


def is_stored(recipe: Recipe, horizon_s: float, metrics: Sequence[Metric], k: int | None) -> bool:
    """Whether the files of a stored recipe hold these metrics."""
    return {metric.column for metric in recipe.metrics_at(horizon_s, k)} >= {metric.column for metric in metrics}


class PathItems(ScoredItems):
    def __init__(
        self,
        session: Session,
        scoring: TrajectoryScoring,
        models: Sequence[str],
        traits: Mapping[str, str],
        unstored: UnstoredScores | None = None,
    ) -> None:
        """`unstored` may be shared with other rankings of the same frames."""
        self._session, self._scoring, self.leaves_out_failures = session, scoring, scoring.rules.common
        self._dataset, self._metrics = session.snapshot.dataset(scoring.name), scoring.metrics
        self._protocol = scoring.rules.protocol
        self.keeps_items_without_truth = bool(self._protocol and self._protocol.frames == "all")
        frames = frames_of(session, scoring, traits, numbered=True)
        selected = f"SELECT _truth_row AS id, * FROM (\n{frames.sql}\n)"
        self.cells = cells_of(session, scoring, selected, frames.parameters)
        self._is_selected: Array | None = None  # None where every row of the truth is.
        if sum(len(cell.ids) for cell in self.cells) < (rows := self._dataset.rows(scoring.facts.tasks[TASK].truth)):
            self._is_selected = np.zeros(rows, bool)
            for cell in self.cells:
                self._is_selected[cell.ids] = True
        wanted = set(models)
        recipes = [recipe for recipe in score_recipes(session.snapshot, self._dataset) if recipe.model in wanted]
        self._unstored = unstored or UnstoredScores(session)
        self._sources = self._sources_of(recipes) if self.cells else {}

    def _sources_of(self, recipes: Sequence[Recipe]) -> dict[Run, tuple[Recipe, list[Path] | None]]:
        """Each run's recipe and its stored files, or None where it is yet to be computed."""
        session, horizons_s, k = self._session, self._scoring.horizons_s, self._scoring.rules.k
        protocol, own_hz = self._protocol, self._dataset.facts.rate_hz or 0
        rate_hz = protocol.rate_hz if protocol and own_hz > 1.5 * protocol.rate_hz else None
        ties_to_last = bool(protocol and protocol.ties_to_last)
        held = {} if rate_hz else stored(session.store, session.snapshot, recipes)
        sources: dict[Run, tuple[Recipe, list[Path] | None]] = {}
        for recipe in recipes:
            fitting_s = [s for s in horizons_s if recipe in held and is_stored(recipe, s, self._metrics, k)]
            for horizon_s in fitting_s:
                paths = [session.store.root / file.path for file in held[recipe].files]
                sources[Run(recipe.variant, horizon_s, str(recipe.model))] = recipe, paths
            if others := {horizon_s: self._metrics for horizon_s in horizons_s if horizon_s not in fitting_s}:
                asked = replace(recipe, metrics=others, k=k, rate_hz=rate_hz, ties_to_last=ties_to_last)
                self._unstored.ask_for(asked)
                sources |= {Run(recipe.variant, horizon_s, str(recipe.model)): (asked, None) for horizon_s in others}
        return sources

    @lazy
    def _files(self) -> dict[Run, tuple[Recipe, list[Path]]]:
        return {
            run: (recipe, self._unstored.files_of(recipe, self._is_selected) if paths is None else paths)
            for run, (recipe, paths) in self._sources.items()
        }

    @lazy
    def runs(self) -> list[Run]:  # type: ignore[override]
        return [run for run, (_, paths) in self._files.items() if paths]

    def columns(self, run: Run) -> Columns:
        recipe, paths = self._files[run]
        files = DerivedColumns(paths, self._is_selected)
        readers: dict[str, ReadColumn] = {
            "id": partial(files.read, "truth_row", np.int32),
            "k": partial(files.read, "k", np.int32),
            "status": partial(files.read, recipe.column("status", run.horizon_s or 0), np.int8),
        }
        for name in dict.fromkeys(metric.column for metric in self._metrics):
            if files.has_values(stored_name := recipe.column(name, run.horizon_s or 0)):
                readers[name] = cache(partial(files.read, stored_name, float))
        for metric in self._metrics:
            if same := readers.get(metric.with_one_mode or ""):
                own = readers.get(metric.column)
                readers[metric.column] = partial(_or_else, own, same) if own else same
        columns = Columns(readers)
        return self._under(self._protocol, run, columns) if self._protocol else columns

    def scenes(self, run: Run) -> ItemScenes:
        ids, found = DerivedColumns(self._files[run][1], self._is_selected).scenes()
        with self._session.registered(pa.table({"scene_id": ids, "place": np.arange(len(ids))})) as name:
            hashes = self._session.execute(f"SELECT hash(scene_id) AS own FROM {name} ORDER BY place").fetchnumpy()
        return in_units(
            self._session, self._scoring, ItemScenes(np.asarray(hashes["own"])[found.hashes], found.lengths)
        )

    def _under(self, protocol: Protocol, run: Run, given: Columns) -> Columns:
        """The columns as a protocol counts the frames whose truth is short."""
        columns = dict(given)
        if protocol.frames == "whole" and run.horizon_s != (last_s := protocol.horizons_s[-1]):
            recipe, paths = self._files[run._replace(horizon_s=last_s)]
            statuses = DerivedColumns(paths, self._is_selected).read(recipe.column("status", last_s), np.int8)
            columns["status"] = np.where(statuses == NO_TRUTH, NO_TRUTH, columns["status"])
        for name in protocol.metrics if protocol.frames == "all" else ():
            columns[name] = np.where(columns["status"] == NO_TRUTH, 0, columns.get(name, np.nan))
        return Columns.of(columns)

    def keys_sql(self, variant: str | None) -> str:
        paths = next(self._files[run][1] for run in self.runs if run.variant == variant)
        return f"SELECT truth_row AS id, scene_id, frame, '' AS item FROM {read_files_sql(paths)}"

    def scored_sql(self) -> str:
        """The items of at least the selected frames, as a query that only this session can run."""
        columns, queries = [metric.column for metric in self._metrics], []
        for run in self.runs:
            recipe, paths = self._files[run]
            horizon_s = None if run.horizon_s == recipe.dataset.facts.horizon_s else run.horizon_s
            queries.append(scores_select(paths, horizon_s, columns))
        return path_items_sql(self._scoring, " UNION ALL ".join(queries) or scores_select([], None, columns))


def _or_else(own: ReadColumn, other: ReadColumn) -> Array:
    return np.where(np.isnan(own()), other(), own())
