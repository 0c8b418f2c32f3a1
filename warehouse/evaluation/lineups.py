"""Chooses the models of a report, their best checkpoints included, and fetches their items."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.evaluation import checkpoints
from drivehouse.queries.evaluation.lineup import Lineup
from drivehouse.queries.evaluation.scoring import Scoring
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.trajectories import TrajectoryScoring
from drivehouse.queries.messages import Option
from drivehouse.queries.model_fields import listed, matching, no_match
from drivehouse.queries.sqltree import columns_named_in
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.evaluation.answer_items import AnswerItems
from drivehouse.warehouse.evaluation.items import ScoredItems
from drivehouse.warehouse.evaluation.path_items import PathItems
from drivehouse.warehouse.evaluation.scorings import scorings_for
from drivehouse.warehouse.evaluation.unstored_scores import UnstoredScores
from drivehouse.warehouse.selection import splits_of


def lineups_for(session: Session, scorings: Sequence[Scoring], *, compared: Sequence[str] = ()) -> list[Lineup]:
    """With `compared`, only the rows of those names."""
    known = {name for scoring in scorings for name in scoring.models}
    for pattern in scorings[0].rules.models:
        if not matching(pattern, known):
            raise no_match(f"model on {' or '.join(scoring.name for scoring in scorings)}", pattern, known)
    lineups = [Lineup(scoring, compared) for scoring in scorings]
    for lineup in lineups:
        if field := lineup.scoring.rules.best:
            _keep_best(session, lineup, field)
        if lineup.scoring.rules.group:
            lineup.require_separate_runs()
    return lineups


def _keep_best(session: Session, lineup: Lineup, field: str) -> None:
    """At the longest horizon, and on all validation frames, so that every slice has the same models."""
    scoring, models = lineup.scoring, lineup.checkpoints(field)
    others = [dataset.name for dataset in session.snapshot.datasets if dataset.name != scoring.name]
    place = checkpoints.validation_for(scoring, list(filter(None, splits_of(session, scoring.name))), others)
    checkpoints.require_a_choice(field, models)
    rules = replace(scoring.rules, task=scoring.task, common=False, group=(), metrics=(scoring.figures[0].name,))
    rules = replace(rules, horizons_s=tuple(sorted(rules.horizons_s)[-1:]))
    if rules.protocol and rules.protocol.top_k:  # So that every ranking has the same checkpoints.
        rules = replace(rules, k=max(rules.protocol.top_k))
    (judging,) = scorings_for(session, [place.dataset], Selection((place.split,) if place.split else ()), rules)
    if absent := sorted(models.keys() - set(judging.models)):
        raise DrivehouseError(
            f"{listed(absent)} were not submitted for {place}. Leave them out with ", Option("model"), "."
        )
    standings = _items(session, judging, list(models), {}).standings(judging)
    lineup.keep(checkpoints.choose_checkpoints(judging, standings, field, models, place), models, place.reported_splits)


def items_of(session: Session, lineups: Sequence[Lineup], traits: Mapping[str, str]) -> list[ScoredItems]:
    """For each lineup. `traits` are expressions on samples, by name, whose values each cell is to have."""
    unstored = {lineup.scoring.name: UnstoredScores(session) for lineup in lineups}
    found = [_items_of(session, lineup, traits, unstored[lineup.scoring.name]) for lineup in lineups]
    for lineup, items in zip(lineups, found, strict=True):
        items.runs = [run for run in items.runs if lineup.lists(run.model, run.variant)]
    return found


def _items_of(session: Session, lineup: Lineup, traits: Mapping[str, str], unstored: UnstoredScores) -> ScoredItems:
    try:
        return _items(session, lineup.scoring, lineup.models, traits, unstored)
    except DrivehouseError:
        selection = lineup.scoring.selection
        for name in sorted(lineup.field_names & columns_named_in(*selection.where, *selection.by)):
            if name not in session.column_names("samples"):
                raise DrivehouseError(
                    f"{name} is a field of the models, and --where and --by speak of frames. Use ",
                    *(Option("group", name), ", or choose models with ", Option("model"), " PATTERN."),
                ) from None
        raise


def _items(
    session: Session,
    scoring: Scoring,
    models: Sequence[str],
    traits: Mapping[str, str],
    unstored: UnstoredScores | None = None,
) -> ScoredItems:
    if isinstance(scoring, TrajectoryScoring):
        return PathItems(session, scoring, models, traits, unstored)
    return AnswerItems(session, scoring, models, traits)
