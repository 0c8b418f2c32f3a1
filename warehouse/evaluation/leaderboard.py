"""`leaderboard`: fetches each model's scores, and hands them to the evaluation."""

from collections.abc import Sequence

from drivehouse.queries.evaluation.leaderboard import Results, leaderboard_report
from drivehouse.queries.evaluation.rules import Rules
from drivehouse.queries.evaluation.scoring import Scoring
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Row, fetch_rows, given, literal, report_sql
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.evaluation.item_sql import frames_of
from drivehouse.warehouse.evaluation.items import ScoredItems, merged
from drivehouse.warehouse.evaluation.lineups import items_of, lineups_for
from drivehouse.warehouse.evaluation.scorings import reported_scorings


def leaderboard(session: Session, datasets: Sequence[str], selection: Selection, rules: Rules | None = None) -> Report:
    lineups, results = lineups_for(session, reported_scorings(session, datasets, selection, rules or Rules())), []
    traits = {"hazard_category": "hazard_category"} if lineups[0].scoring.task == "hazard" else {}
    for lineup, items in zip(lineups, items_of(session, lineups, traits), strict=True):
        scoring, sections = lineup.scoring, {}
        standings = items.standings(scoring)
        if scoring.task == "hazard":
            sections["by_category"] = _by_category(scoring, items, {standing.key["split"] for standing in standings})
        if "hazard" in scoring.facts.tasks and (changes := _plan_changes(session, scoring)):
            sections["plan_change"] = changes
        results.append(Results(lineup, standings, sections))
    return leaderboard_report(results)


def _by_category(scoring: Scoring, items: ScoredItems, splits: set[str | None]) -> list[Row]:
    cells = merged(items.cells, lambda cell: (str(cell.traits), cell.traits) if cell.split in splits else None)
    return [
        {"dataset": scoring.name, "model": group.key["model"], "split": group.key["split"]}
        | group.key["slice"]
        | scoring.row(group)
        for group in items.groups(cells)
    ]


def _plan_changes(session: Session, scoring: Scoring) -> list[Row]:
    """How each model's plan changed between the original and the edited image."""
    frames = frames_of(session, scoring)
    plans = frames.of(f"FROM plan_changes WHERE dataset = {literal(scoring.name)}")
    return fetch_rows(session, given(report_sql("plan_change"), plans=plans), frames.parameters or None)
