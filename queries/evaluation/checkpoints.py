"""Chooses each run's best checkpoint on frames other than those that it is reported on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.evaluation.scoring import Scoring, rounded
from drivehouse.queries.evaluation.selection import Selection, splits_of
from drivehouse.queries.evaluation.standings import Standing, standings_of
from drivehouse.queries.evaluation.tasks import scorings_for
from drivehouse.queries.facts import TRAINING
from drivehouse.queries.model_fields import CHECKPOINT_FIELDS, Fields, listed
from drivehouse.queries.sqltext import Row, fetch_rows

_VALIDATION_NAMES, _TEST_NAME = ("val", "validation", "valid", "dev"), "test"


@dataclass(frozen=True)
class Choice:
    chosen: set[tuple[str, str | None]]  # Model and board.
    rows: list[Row]
    protocol: str
    splits: tuple[str, ...]  # To report on.


def run_of(fields: Fields, *checkpoint_fields: str) -> str:
    """Equal for the checkpoints of one run."""
    others = sorted(pair for pair in fields.items() if pair[0] not in (*CHECKPOINT_FIELDS, *checkpoint_fields))
    return ", ".join(f"{name}={value}" for name, value in others)


def choose_checkpoints(scoring: Scoring, field: str, models: Mapping[str, Fields]) -> Choice:
    """By the figure that ranks, at the longest horizon, on all validation frames: every slice has the same models."""
    dataset, split, reported = _places(scoring)
    if 1 < len(models) == len({run_of(fields, field) for fields in models.values()}):
        one, another = (f"{model} ({run_of(models[model], field)})" for model in list(models)[:2])
        raise DrivehouseError(
            f"--best {field} has nothing to choose from: no two models agree in their other fields, as the checkpoints "
            f"of a run do. Among them are {one} and {another}."
        )
    rules = replace(scoring.rules, task=scoring.task, common=False, group=(), metrics=(scoring.figures[0].name,))
    rules = replace(rules, horizons_s=tuple(sorted(rules.horizons_s)[-1:]))
    (judging,) = scorings_for(scoring.warehouse, [dataset], Selection((split,) if split else ()), rules)
    place, figure = f"split {split}" if split else dataset, judging.figures[0]
    if absent := sorted(models.keys() - {row["model"] for row in judging.submissions}):
        raise DrivehouseError(f"{listed(absent)} were not submitted for {place}. Leave them out with --model.")
    items = judging.items(list(models))
    tallies = judging.tallies(items)
    if len(splits := {str(each.key["split"]) for each in tallies}) > 1:
        raise DrivehouseError(f"--best-on {dataset} has several splits, which are never pooled: {listed(splits)}.")
    runs: dict[tuple[str, str | None], list[Standing]] = {}
    for each in standings_of(judging, items, tallies):
        runs.setdefault((run_of(models[each.name], field), each.key["board"]), []).append(each)

    def badness(standing: Standing) -> tuple[float, object]:
        value = rounded(standing.figures[figure.name])
        return value if figure.less_is_better else -value, models[standing.name][field]

    chosen, rows = set(), []
    for (_, board), checkpoints in runs.items():
        if not (ranked := [each for each in checkpoints if not each.why_unranked]):
            first = checkpoints[0]
            raise DrivehouseError(
                f"No {field} can be chosen on {place} for the run of {first.name}, which {first.why_unranked} there. "
                "Submit its output for those frames with --append, or leave the run out with --model."
            )
        best = min(ranked, key=badness)
        chosen.add((best.name, board))
        found = {"chosen": models[best.name][field], "out_of": len(ranked), figure.name: best.figures[figure.name]}
        rows.append({"model": best.name, **judging.labels(best.key), **found})
    horizon_s = tallies[0].key["horizon_s"]
    at = f" at {horizon_s:g} s" if horizon_s else ""
    return Choice(chosen, rows, f"Each run's {field} was chosen by {figure.name}{at} on {place}.", reported)


def _places(scoring: Scoring) -> tuple[str, str | None, tuple[str, ...]]:
    """The dataset and split to choose on, and the splits to report on."""
    splits, asked = splits_of(scoring.warehouse, scoring.name), scoring.selection.splits
    named = [name for name in splits if name]
    others = [
        row["dataset"] for row in fetch_rows(scoring.warehouse, "FROM datasets") if row["dataset"] != scoring.name
    ]
    given = scoring.rules.best_on or next(iter(_named(named, _VALIDATION_NAMES)), None)
    if given in others and given not in named:
        return str(given), None, asked
    if given not in named:
        raise DrivehouseError(
            f"{scoring.name} has no split {given or 'val'} to choose on. Name a split, or another dataset, with "
            f"--best-on. Its splits: {', '.join(named) or 'none'}. Other datasets: {', '.join(others) or 'none'}."
        )
    held_out = [name for name in named if name != given and scoring.facts.split_roles.get(name) != TRAINING]
    reported = asked or tuple(_named(held_out, [_TEST_NAME]) or held_out)
    if given in reported or not reported:
        raise DrivehouseError(
            f"A checkpoint that was chosen on {given} looks better there than it is, so it needs another split to be "
            f"reported on. Name one with --split; {scoring.name} has {', '.join(named)}."
        )
    return scoring.name, given, reported


def _named(splits: Sequence[str], names: Sequence[str]) -> list[str]:
    return [split for name in names for split in splits if split.lower() == name]
