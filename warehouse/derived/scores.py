"""One model's scores on a part of the truth, as the rows of a file: for `submit`, and for the driver."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from drivehouse.queries.frame_scores import Predictions
from drivehouse.queries.metrics import default_metrics
from drivehouse.queries.paths.arrays import Array, Paths
from drivehouse.queries.paths.modes import ranks_with_ties_to_last
from drivehouse.warehouse.derived.located import LocatedRows, TruthKeys
from drivehouse.warehouse.derived.parts import TruthPart, table_of
from drivehouse.warehouse.derived.recipes import SHORT_HORIZONS_S, TASK, Recipe, at_horizon
from drivehouse.warehouse.schema import SURROUNDINGS
from drivehouse.warehouse.truth import has_pasts, row_groups

_PREDICTION_COLUMNS = ("mode_rank", "probability", "path.t", "path.x", "path.y")
_PREDICTED_VALUES_AT_ONCE = 8_000_000


def predictions_of(rows: pa.Table, frames: Array, has_probabilities: bool) -> Predictions:
    """From rows of the table predictions, and each one's position in a part of the truth."""
    ranks, probabilities = rows["mode_rank"].to_numpy(), rows["probability"].to_numpy()
    return Predictions(Paths.from_arrow(rows["path"]), frames, ranks, probabilities, has_probabilities)


def score_table(recipe: Recipe, part: TruthPart, model: Predictions | str) -> pa.Table:
    """One row per row of the part that is the truth of the recipe's variant."""
    if recipe.ties_to_last and isinstance(model, Predictions):
        model = replace(model, ranks=ranks_with_ties_to_last(model.frames, model.ranks, model.probabilities))
    frames = np.flatnonzero(_is_truth(part, recipe.variant))
    keys = part.rows.select(["scene_id", "frame"])
    keys = keys if len(frames) == len(part) else keys.take(frames)
    columns = {"scene_id": keys["scene_id"], "frame": keys["frame"], "truth_row": part.truth_rows[frames].astype("i4")}
    nulls = {kind: pa.nulls(len(frames), kind) for kind in (pa.int8(), pa.float64())}
    columns |= {name: nulls[kind] for name, kind in _stored_columns().items()}
    with np.errstate(invalid="ignore", divide="ignore"):
        scored = part.scorer_at(recipe.rate_hz).score(model, frames, recipe.metrics, recipe.k)
    for horizon_s, scores in scored.items():
        columns["k"] = scores.pop("k").astype(np.int32)
        for metric in recipe.metrics[horizon_s]:
            if metric.with_one_mode in scores and np.array_equal(
                scores[metric.column], scores[metric.with_one_mode], equal_nan=True
            ):
                scores[metric.column] = nulls[pa.float64()]
        columns |= {recipe.column(name, horizon_s): values for name, values in scores.items()}
    columns["horizon_s"] = np.full(len(frames), float(recipe.dataset.facts.horizon_s or 0))
    return table_of({"dataset": recipe.dataset.name, "model": recipe.model, "variant": recipe.variant}, columns)


def _stored_columns() -> dict[str, pa.DataType]:
    """Every file has them all, so that one scan reads any files. Those that do not apply are NULL."""
    columns = {"status": pa.int8()} | {metric.column: pa.float64() for metric in default_metrics(SURROUNDINGS)}
    shorter = {"status": pa.int8()} | {metric.column: pa.float64() for metric in default_metrics()}
    return columns | {at_horizon(name, s): kind for s in SHORT_HORIZONS_S for name, kind in shorter.items()}


def _is_truth(part: TruthPart, variant: str | None) -> Array:
    is_truth, dataset = np.ones(len(part), bool), part.dataset
    if "side" in part.rows.column_names:
        import pyarrow.compute as pc  # It takes long to load.

        is_truth &= pc.equal(part.rows["side"], variant or "").to_numpy()
    if flag := dataset.facts.tasks[TASK].truth_if:
        is_truth &= part.rows[flag].fill_null(False).to_numpy()
    if variant == "edited":  # An edit that failed has no image to show a model.
        groups = row_groups(dataset.paths(part.store.root, "hazards"))
        edits = (edit for group in groups for edit in group.read(["scene_id", "frame", "edit_status"]).to_pylist())
        failed = {(edit["scene_id"], edit["frame"]) for edit in edits if edit["edit_status"] not in ("ok", None)}
        is_truth &= [(row["scene_id"], row["frame"]) not in failed for row in part.rows.select([0, 1]).to_pylist()]
    return is_truth


def scorer_of(recipes: Sequence[Recipe], keys: TruthKeys) -> Callable[[TruthPart], list[pa.Table]] | None:
    """What scores one model on any part, by each of these recipes; None for a baseline that has no past to go by."""
    submission, name = recipes[0].submission, str(recipes[0].model)
    if not submission:
        has_past = has_pasts(keys.store, keys.dataset)
        return (lambda part: [score_table(recipe, part, name) for recipe in recipes]) if has_past else None
    if not (keys.files and submission.files):
        return None
    located = LocatedRows(keys, [keys.store.root / file.path for file in submission.files])
    has_probabilities = any(group.nulls("probability") < group.stop - group.start for group in located.groups)
    points = sum(group.values("path.t") for group in located.groups) / located.groups[-1].stop
    size = max(1, int(_PREDICTED_VALUES_AT_ONCE / (3 * points * (submission.modes or 1))))

    def of_piece(piece: TruthPart) -> list[pa.Table]:
        rows, frames = located.read(piece.truth_rows, _PREDICTION_COLUMNS)
        predictions = predictions_of(rows, frames, has_probabilities)
        return [score_table(recipe, piece, predictions) for recipe in recipes]

    def scored(part: TruthPart) -> list[pa.Table]:
        pieces = [of_piece(part[rows]) for rows in located.pieces(part.truth_rows, size)]
        return [pa.concat_tables(tables) for tables in zip(*pieces, strict=True)]

    return scored
