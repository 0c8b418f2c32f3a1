"""The leaderboard: every model of a task on the same frames, ranked, with intervals."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from drivehouse.queries.evaluation.captions import leaderboard_layout
from drivehouse.queries.evaluation.groups import Tally
from drivehouse.queries.evaluation.intervals import with_interval
from drivehouse.queries.evaluation.lineup import Lineup, lineups_for
from drivehouse.queries.evaluation.scoring import Figure, Rules, Scoring, Warehouse, ranking_of, rounded, tidy
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.standings import Standing, grouped, standings_of
from drivehouse.queries.evaluation.tasks import scorings_for
from drivehouse.queries.evaluation.verdicts import holm, is_clear, verdict
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Row


class _Listed(NamedTuple):
    standing: Standing
    row: Row


def leaderboard(
    warehouse: Warehouse, datasets: Sequence[str], selection: Selection, rules: Rules | None = None
) -> Report:
    rules = rules or Rules()
    lineups = lineups_for(scorings_for(warehouse, datasets, selection, rules))
    notes: list[str] = []
    sections: dict[str, list[Row]] = defaultdict(list)
    boards = []
    for lineup in lineups:
        items = lineup.items()
        tallies = lineup.scoring.tallies(items)
        boards.append(_listed(lineup, items, tallies))
        for name, rows in (lineup.sections() | lineup.scoring.sections(items, tallies)).items():
            sections[name] += [row for row in rows if not (rules.models or rules.best) or row["model"] in lineup.names]
        notes += lineup.notes()
    if len(lineups) == 2:
        notes.append(_add_gaps([lineup.scoring for lineup in lineups], *boards))
    listed = [each for board in boards for each in board]
    figure, kind = lineups[0].scoring.figures[0], "group" if rules.group else "model"
    notes.append(
        f"tied_with_leader: its {figure.name} cannot be told from the leader's, allowing for all pairs of rows."
    )
    if rules.against:
        notes.append(
            f"difference is the row's {figure.name} minus that of {rules.against}. p_value and verdict are "
            "Holm-adjusted over the rows of one ranking; a row without a rank is not tested."
        )
    notes += [f"A {kind} that {each.why_unranked} has no rank." for each, _ in listed if each.why_unranked]
    tables = {name: tidy(section, selection) for name, section in sections.items()}
    rows = tidy([each.row for each in listed], selection)
    layout = leaderboard_layout(lineups, rows, [each.standing for each in listed])
    return Report(rows, list(dict.fromkeys(notes)), tables, layout)


def _listed(lineup: Lineup, items: str, tallies: Sequence[Tally]) -> list[_Listed]:
    """Rank within each split, board, slice and horizon. Equal figures share a rank."""
    scoring, figure = lineup.scoring, lineup.scoring.figures[0]
    standings = standings_of(scoring, items, tallies)
    rankings: dict[str, list[Standing]] = {ranking_of(each.key, "slice"): [] for each in tallies}
    for each in grouped(scoring, standings, lineup.names) if scoring.rules.group else standings:
        rankings[ranking_of(each.key, "slice")].append(each)

    def badness(standing: Standing) -> float:
        value = rounded(standing.figures[figure.name])
        return float("inf") if value is None else value if figure.less_is_better else -value

    listed = []
    for ranking in rankings.values():
        ranking.sort(key=lambda each: (bool(each.why_unranked), badness(each), each.name))
        judged = [{"tied_with_leader": is_tied} for is_tied in _ties_with_leader(figure, ranking)]
        if lineup.named:
            judged = [a | b for a, b in zip(judged, _against(figure, ranking, lineup.named[0]), strict=True)]
        ranks: dict[float, int] = {}
        for position, (each, verdicts) in enumerate(zip(ranking, judged, strict=True), 1):
            rank = None if each.why_unranked else ranks.setdefault(badness(each), position)
            labels = {**scoring.labels(each.key), "truth_changed": each.truth_changed}
            figures = _after(f"{figure.name}_high", each.figures, verdicts)
            names = lineup.columns_of(each.name, taken={"rank", "horizon", *labels, *figures})
            listed.append(_Listed(each, {"rank": rank, **names, **labels, **figures}))
    return listed


def _after(name: str, row: Row, added: Row) -> Row:
    columns = list(row.items())
    position = list(row).index(name) + 1
    return dict(columns[:position]) | added | dict(columns[position:])


def _p_value(figure: Figure, standing: Standing, other: Standing | None) -> float | None:
    if other is None or other is standing or standing.why_unranked or other.why_unranked:
        return None
    sample, other_sample = standing.samples[0], other.samples[0]
    return figure.p_value(sample.minus(other_sample)) if sample and other_sample else None


def _ties_with_leader(figure: Figure, ranking: Sequence[Standing]) -> list[bool | None]:
    """The leader was picked for its figure, so any pair of rows might have been the one compared."""
    ranked = sum(not each.why_unranked for each in ranking)
    p_values = holm([_p_value(figure, each, ranking[0]) for each in ranking], ranked * (ranked - 1) // 2)
    return [True if ranked else None, *(None if p_value is None else not is_clear(p_value) for p_value in p_values[1:])]


def _against(figure: Figure, ranking: Sequence[Standing], name: str) -> list[Row]:
    reference = next((each for each in ranking if each.name == name), None)
    p_values = holm([_p_value(figure, each, reference) for each in ranking])
    rows = []
    for each, p_value in zip(ranking, p_values, strict=True):
        row: Row = dict.fromkeys(("difference", "p_value", "verdict"))
        if reference and each is not reference:
            value, other = each.figures[figure.name], reference.figures[figure.name]
            difference = None if value is None or other is None else value - other
            said = verdict(difference, p_value, less_is_better=figure.less_is_better)
            row = {"difference": difference, "p_value": p_value, "verdict": said}
        rows.append(row)
    return rows


def _add_gaps(scorings: Sequence[Scoring], first: Sequence[_Listed], second: Sequence[_Listed]) -> str:
    """Give each model its figure on the first dataset minus that on the second, and return the note to that."""
    horizons_s, splits = (
        [{each.standing.key[name] for each in own} for own in (first, second)] for name in ("horizon_s", "split")
    )
    if horizons_s[0] != horizons_s[1]:
        return "The two horizons differ, so there is no gap between the datasets; set one with --horizon."
    has_one_split_each = len(splits[0]) == len(splits[1]) == 1

    def place(standing: Standing) -> str:
        return repr(standing.key | {"split": None} if has_one_split_each else standing.key)

    figure, others = scorings[0].figures[0], {place(each.standing): each for each in second}
    for standing, row in first:
        row.update(with_interval("gap", None, (None, None)))
        other, sample = others.get(place(standing)), standing.samples[0]
        if other and sample and (other_sample := other.standing.samples[0]):
            estimate = sample.minus(other_sample)
            for each in (row, other.row):
                each |= with_interval("gap", estimate.value, figure.of_difference(estimate))
    within = "" if has_one_split_each else ", in splits of the same name"
    return f"gap is the model's {figure.name} on {scorings[0].name} minus that on {scorings[1].name}{within}."
