"""The leaderboard: every model of a task on the same frames, ranked, with intervals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from drivehouse.queries.evaluation.groups import Tally, groups_of
from drivehouse.queries.evaluation.intervals import Sample, with_interval
from drivehouse.queries.evaluation.scoring import Rules, Scoring, Warehouse, ranking_of, rounded, tidy
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.tasks import scorings_for
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Row


@dataclass(frozen=True)
class _Standing:
    key: Row
    row: Row
    why_unranked: str | None
    sample: Sample | None  # Of the figure that ranks, kept only for a gap.


def leaderboard(
    warehouse: Warehouse, datasets: Sequence[str], selection: Selection, rules: Rules | None = None
) -> Report:
    scorings = scorings_for(warehouse, datasets, selection, rules or Rules())
    notes: list[str] = []
    sections: dict[str, list[Row]] = defaultdict(list)
    standings = []
    for scoring in scorings:
        items = scoring.items()
        tallies = scoring.tallies(items)
        standings.append(_ranked(scoring, items, tallies, keeps_samples=len(scorings) == 2))
        for name, rows in scoring.sections(items, tallies).items():
            sections[name] += rows
        notes += scoring.notes()
    if len(scorings) == 2:
        notes.append(_add_gaps(scorings, *standings))
    listed = [standing for own in standings for standing in own]
    notes += [f"A model that {each.why_unranked} has no rank." for each in listed if each.why_unranked]
    tables = {name: tidy(section, selection) for name, section in sections.items()}
    return Report(tidy([each.row for each in listed], selection), list(dict.fromkeys(notes)), tables)


def _ranked(scoring: Scoring, items: str, tallies: Sequence[Tally], *, keeps_samples: bool) -> list[_Standing]:
    """Rank within each split, board, slice and horizon. Equal figures share a rank."""
    figure = scoring.figures[0]
    rankings: dict[str, list[_Standing]] = {ranking_of(each.key, "slice"): [] for each in tallies}
    for group in groups_of(scoring.warehouse, items, tallies, scoring.columns()):
        key = group.key
        flag = {"truth_changed": scoring.truth_changed(key)}
        row = {"rank": None, "model": key["model"], **scoring.labels(key), **flag, **scoring.row(group)}
        why_unranked = scoring.why_unranked(group) or (f"has no {figure.name}" if row[figure.name] is None else None)
        sample = figure.sample(group) if keeps_samples else None
        rankings[ranking_of(key, "slice")].append(_Standing(key, row, why_unranked, sample))

    def badness(standing: _Standing) -> float:
        value = rounded(standing.row[figure.name])
        return float("inf") if value is None else value if figure.less_is_better else -value

    for ranking in rankings.values():
        ranking.sort(key=lambda each: (bool(each.why_unranked), badness(each), each.key["model"]))
        ranks: dict[float, int] = {}
        for position, each in enumerate(ranking, 1):
            each.row["rank"] = None if each.why_unranked else ranks.setdefault(badness(each), position)
    return [standing for ranking in rankings.values() for standing in ranking]


def _add_gaps(scorings: Sequence[Scoring], first: Sequence[_Standing], second: Sequence[_Standing]) -> str:
    """Give each model its figure on the first dataset minus that on the second, and return the note to that."""
    horizons_s, splits = (
        [{each.key[name] for each in own} for own in (first, second)] for name in ("horizon_s", "split")
    )
    if horizons_s[0] != horizons_s[1]:
        return "The two horizons differ, so there is no gap between the datasets; set one with --horizon."
    has_one_split_each = len(splits[0]) == len(splits[1]) == 1

    def place(standing: _Standing) -> str:
        return repr(standing.key | {"split": None} if has_one_split_each else standing.key)

    figure, others = scorings[0].figures[0], {place(each): each for each in second}
    for each in first:
        each.row.update(with_interval("gap", None, (None, None)))
        if (other := others.get(place(each))) and each.sample and other.sample:
            estimate = each.sample.minus(other.sample)
            for row in (each.row, other.row):
                row |= with_interval("gap", estimate.value, figure.of_difference(estimate))
    within = "" if has_one_split_each else ", in splits of the same name"
    return f"gap is the model's {figure.name} on {scorings[0].name} minus that on {scorings[1].name}{within}."
