"""The leaderboard: every model of a task on the same frames, ranked, with intervals."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from drivehouse.queries.evaluation.intervals import Array, Totals, jackknife, with_interval
from drivehouse.queries.evaluation.scoring import Group, Scoring, rounded, sum_by_scene, tidy
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.tasks import nothing_to_score, scorings_for, shared_notes
from drivehouse.queries.evaluation.trajectories import TrajectoryScoring
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Connection, Row, fetch_rows, literal

MIN_RANKED_COVERAGE = 0.9


def leaderboard(connection: Connection, datasets: Sequence[str], selection: Selection) -> Report:
    scorings = scorings_for(connection, datasets, selection)
    notes: list[str] = []
    sections: dict[str, list[Row]] = defaultdict(list)
    groups_by_dataset = []
    for scoring in scorings:
        notes += shared_notes(scoring)
        groups = _groups(scoring, notes)
        groups_by_dataset.append(groups)
        for name, rows in scoring.sections(groups).items():
            sections[name] += rows
    gaps = _gaps(scorings, groups_by_dataset, notes) if len(scorings) == 2 else {}
    rows = [
        row
        for scoring, groups in zip(scorings, groups_by_dataset, strict=True)
        for row in _ranked(scoring, groups, gaps)
    ]
    if any(row["rank"] is None for row in rows):
        notes.append(f"A model that answered under {MIN_RANKED_COVERAGE:.0%} of the frames has no rank.")
    tables = {name: tidy(section, selection.by) for name, section in sections.items()}
    return Report(tidy(rows, selection.by), list(dict.fromkeys(notes)), tables)


def _groups(scoring: Scoring, notes: list[str]) -> list[Group]:
    scoring.select_items()
    groups = sum_by_scene(
        scoring.connection, "_items", ["board", "slice", "model"], scoring.all_totals(), scoring.passes()
    )
    without_truth: dict[tuple[object, str], int] = defaultdict(int)
    for group in groups:
        without_truth[group.key["board"], group.key["model"]] += group.count("no_truth")
    left_out = max(without_truth.values(), default=0)
    scored = [group.scored() for group in groups if group.count("n")]
    if not scored:
        raise nothing_to_score(scoring, left_out)
    if left_out:
        notes.append(f"{scoring.dataset['dataset']}: not scored are {left_out:,} {scoring.no_truth_means}.")
    notes += _unanswered_split_notes(scoring, scored)
    return scored


def _unanswered_split_notes(scoring: Scoring, groups: Sequence[Group]) -> list[str]:
    """A model that was run on one split fails all the others. Say how to score it on its own."""
    by_model: dict[str, list[Group]] = defaultdict(list)
    for group in groups:
        by_model[group.key["model"]].append(group)
    if all(group.count("ok") == group.count("n") for group in groups):
        return []
    splits = "SELECT split, list(hash(scene_id)) AS scenes FROM scenes WHERE dataset = ? GROUP BY split ORDER BY split"
    scenes = {
        row["split"]: np.array(row["scenes"], np.uint64)
        for row in fetch_rows(scoring.connection, splits, [scoring.dataset["dataset"]])
    }

    def splits_with(total: str, own: list[Group]) -> list[str]:
        found = np.concatenate([group.scenes[group.totals[total] > 0] for group in own])
        return [split for split, hashes in scenes.items() if np.isin(found, hashes).any()]

    return [
        f"{model} answered only in split {', '.join(answered)}, and fails the others. To score it there, add "
        f'--where "split IN ({", ".join(map(literal, answered))})".'
        for model, own in by_model.items()
        if (answered := splits_with("ok", own)) and all(answered) and answered != splits_with("n", own)
    ]


def _ranked(scoring: Scoring, groups: Sequence[Group], gaps: dict[str, Row]) -> list[Row]:
    """Rank within each board and slice. Equal figures share a rank."""
    contests: dict[str, list[Row]] = defaultdict(list)
    for group in groups:
        row = {
            "rank": None,
            "model": group.key["model"],
            **scoring.labels(group.key),
            **scoring.measure(group),
        }
        contests[repr((group.key["board"], group.key["slice"]))].append(row | gaps.get(repr(group.key), {}))

    def badness(row: Row) -> float:
        return float(rounded(row[scoring.metric])) * (-1 if scoring.is_share else 1)

    ordered = []
    for rows in contests.values():
        eligible = [row for row in rows if rounded(row["coverage"]) >= MIN_RANKED_COVERAGE]
        for row in eligible:
            row["rank"] = 1 + sum(badness(other) < badness(row) for other in eligible)
        ordered += sorted(rows, key=lambda row: (row["rank"] is None, badness(row), row["model"]))
    return ordered


def _gaps(scorings: Sequence[Scoring], groups: Sequence[Sequence[Group]], notes: list[str]) -> dict[str, Row]:
    """Each model's figure on the first dataset minus that on the second, by its group's key."""
    if len({scoring.horizon_s for scoring in scorings if isinstance(scoring, TrajectoryScoring)}) > 1:
        notes.append("The two horizons differ, so there is no gap between the datasets; set one with --horizon.")
        return {}
    first, second = (scoring.dataset["dataset"] for scoring in scorings)
    notes.append(f"gap is the model's {scorings[0].metric} on {first} minus that on {second}.")
    others = {repr(group.key): group for group in groups[1]}
    return {
        repr(group.key): _gap(group, others[repr(group.key)], scorings[0].is_share)
        for group in groups[0]
        if repr(group.key) in others
    }


def _gap(first: Group, second: Group, is_share: bool) -> Row:
    # A scene that both datasets hold is left out of both at once, so overlap cannot distort the interval.
    scenes = np.union1d(first.scenes, second.scenes)
    totals = {}
    for which, group in (("first", first), ("second", second)):
        for name in ("value", "n"):
            totals[f"{which} {name}"] = np.zeros(len(scenes))
            totals[f"{which} {name}"][np.searchsorted(scenes, group.scenes)] = group.totals[name]

    def gap(sums: Totals) -> Array:
        return sums["first value"] / sums["first n"] - sums["second value"] / sums["second n"]

    estimate = jackknife(totals, gap, scenes=min(len(first.scenes), len(second.scenes)))
    interval = estimate.of_shares(first.count("n"), second.count("n")) if is_share else estimate.symmetric()
    return with_interval("gap", estimate.value, interval)
