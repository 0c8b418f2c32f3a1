"""Tells the submitter what a leaderboard will make of a submission."""

from dataclasses import replace

from drivehouse.ingest.submissions.matching import first_unknown
from drivehouse.ingest.submissions.mistakes import likely_mistake
from drivehouse.ingest.submissions.staging import Staging
from drivehouse.queries.evaluation.statuses import count_statuses
from drivehouse.queries.sqltext import Row
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.snapshot import Snapshot, Submission


def assess(store: Store, alone: Snapshot, counts: list[Row]) -> tuple[list[Row], list[Submission]]:
    """Score the new submissions as a leaderboard would, to say now what it will find missing or failed."""
    model, dataset = alone.submissions[0].model, alone.submissions[0].dataset
    rows = []
    with Session(store, alone) as session:
        for count in counts:
            statuses = count_statuses(session, model, dataset, count["task"], count["variant"])
            failures = {
                "invalid": statuses["invalid"] + statuses["unreadable"],
                "too_short": statuses["too_short"],
            }
            rows.append({"model": model, "dataset": dataset, **count, "missing": statuses["missing"], **failures})
        return rows, [replace(each, warning=likely_mistake(session, each)) for each in alone.submissions]


def notes_for(
    session: Session, staging: Staging, rows: list[Row], added: list[Submission], base: Snapshot
) -> list[str]:
    notes = [f"Warning: {submission.warning}" for submission in added if submission.warning]
    if unknown := sum(row["unknown"] for row in rows):
        notes.append(f"{unknown:,} rows have unknown keys and were not stored; the first has {first_unknown(session)}.")
    if staging.faults:
        notes.append(
            f"{staging.faults:,} outputs are invalid, and count as the model's failures; "
            f"the first is {staging.first_fault}"
        )
    if any(row["too_short"] for row in rows):
        notes.append(
            f"Paths that end before the nominal horizon of {staging.dataset['horizon_s']:g} s count as failures "
            "there. `leaderboard --horizon` scores a shorter one."
        )
    notes += [f"Its crossing answers are scored against the truth '{s.made_for}'." for s in added if s.made_for]
    if {submission.key for submission in added} & {submission.key for submission in base.submissions}:
        notes.append(f"This replaces the earlier submission; `drivehouse restore {base.number}` undoes it.")
    return list(dict.fromkeys(notes))
