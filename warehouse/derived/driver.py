"""The one driver that computes derived files. It reads each part of a truth once, for all recipes that need it."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import accumulate
from pathlib import Path

import pyarrow as pa

from drivehouse.queries.paths.arrays import Array
from drivehouse.warehouse.derived.features import FrameFeatures
from drivehouse.warehouse.derived.located import TruthKeys
from drivehouse.warehouse.derived.parts import TruthPart, parts_of, write_part
from drivehouse.warehouse.derived.recipes import FEATURES, MOMENTS, SCORES, Recipe
from drivehouse.warehouse.derived.scores import scorer_of
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.threads import THREADS, in_threads
from drivehouse.warehouse.truth import RowGroup

_PREDICTIONS_AT_ONCE = 30_000_000  # Each one's place in the truth is held in memory.


def compute(
    store: Store, recipes: Sequence[Recipe], new_folder: Callable[[], Path], truth_rows: Array | None = None
) -> dict[Recipe, list[Path]]:
    """Each recipe's files, with their rows in the truth's order. `truth_rows` limits scores to these, in order."""
    sizes = accumulate(sum(file.rows for file in r.submission.files) if r.submission else 0 for r in recipes)
    batches: dict[tuple[str, str, int], list[Recipe]] = defaultdict(list)
    for recipe, size in zip(recipes, sizes, strict=True):
        batches[recipe.dataset.name, recipe.source_table, size // _PREDICTIONS_AT_ONCE].append(recipe)
    files: dict[Recipe, list[Path]] = {}
    with ThreadPoolExecutor(THREADS) as threads:
        for batch in batches.values():
            with tempfile.TemporaryDirectory(prefix="drivehouse-") as scratch:
                files |= _computed(store, batch, new_folder, truth_rows, threads, Path(scratch))
    return files


def _computed(
    store: Store,
    recipes: Sequence[Recipe],
    new_folder: Callable[[], Path],
    truth_rows: Array | None,
    threads: ThreadPoolExecutor,
    scratch: Path,
) -> dict[Recipe, list[Path]]:
    dataset, table = recipes[0].dataset, recipes[0].source_table
    keys, parts = TruthKeys(store, dataset, table), parts_of(store, dataset, table)
    features = cache(lambda: FrameFeatures(keys, parts, scratch))
    of_models: dict[tuple[str | None, str | None], list[Recipe]] = defaultdict(list)
    makers: dict[tuple[Recipe, ...], Callable[[TruthPart], list[pa.Table]]] = {}
    for recipe in recipes:
        if recipe.table == SCORES:
            of_models[recipe.model, recipe.variant].append(recipe)
        else:
            makers[recipe,] = partial(_alone, features().of_frames if recipe.table == FEATURES else features().moments)
    makers |= {tuple(own): scorer for own in of_models.values() if (scorer := scorer_of(own, keys))}
    folders = {recipe: new_folder() for own in makers for recipe in own}  # Vacuum removes whole folders.

    def written(recipe: Recipe, rows: pa.Table) -> list[tuple[Recipe, Path]]:
        return [(recipe, write_part(folders[recipe], recipe.table, rows))] if len(rows) else []

    def of_part(groups: Sequence[RowGroup]) -> list[tuple[Recipe, Path]]:
        part = TruthPart.of(store, dataset, table, groups, truth_rows)
        mapped = map if len(parts) >= THREADS else in_threads  # A small truth leaves threads over for its recipes.
        found = mapped(lambda own: [*map(written, own, makers[own](part))], makers if len(part) else ())
        return [file for of_maker in found for of_recipe in of_maker for file in of_recipe]

    found = list(threads.map(of_part, parts if makers else ()))
    for recipe in (recipe for recipe in recipes if recipe.table == MOMENTS):
        found += threads.map(lambda make, own=recipe: written(own, make()), features().moments_of_spread_scenes())
    files: dict[Recipe, list[Path]] = {recipe: [] for recipe in recipes}
    for recipe, path in (file for of_job in found for file in of_job):
        files[recipe].append(path)
    return files


def _alone(make: Callable[[TruthPart], pa.Table], part: TruthPart) -> list[pa.Table]:
    return [make(part)]
