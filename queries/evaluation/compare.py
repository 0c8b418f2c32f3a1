"""A against B, paired frame by frame. Each is a model, or a group of runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.evaluation.captions import comparison_layout
from drivehouse.queries.evaluation.groups import Group, Tally, groups_of, tally
from drivehouse.queries.evaluation.intervals import TIE, Estimate
from drivehouse.queries.evaluation.lineup import Lineup, lineups_for
from drivehouse.queries.evaluation.scoring import RANKING, Figure, Rules, Warehouse, ranking_of, rounded, tidy
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.standings import over_runs
from drivehouse.queries.evaluation.student import ERROR_RATE
from drivehouse.queries.evaluation.tasks import scorings_for
from drivehouse.queries.evaluation.verdicts import holm, is_clear, verdict
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Row, fetch_rows, given, kept, literal, quote_name, report_sql

SPEED_BANDS = (
    "CASE WHEN speed < 2 THEN 'under 2 m/s' WHEN speed < 8 THEN '2 to 8 m/s' WHEN speed < 15 THEN '8 to 15 m/s' "
    "WHEN speed >= 15 THEN '15 m/s and over' END"
)
_LISTED = 10
_MIN_SLICE_SCENES = 3


class _Pair(NamedTuple):
    """The runs of A and of B, all with the same items in the same order."""

    a: list[Group]
    b: list[Group]

    @property
    def key(self) -> Row:
        return self.a[0].key


def compare(
    warehouse: Warehouse, a: str, b: str, datasets: Sequence[str], selection: Selection, rules: Rules
) -> Report:
    if rules.best and not rules.group:
        raise DrivehouseError(f"--best {rules.best} chooses among runs' checkpoints: name A and B by --group FIELD.")
    rows: list[Row] = []
    notes: list[str] = []
    sections: dict[str, list[Row]] = {"slices": [], "regressions": []}
    lineups = lineups_for(scorings_for(warehouse, datasets, selection, rules), compared=(a, b))
    for lineup in lineups:
        _require_comparable(lineup)
        items = lineup.items()
        tallies = lineup.scoring.tallies(items)
        if not (pairs := list(_pairs(lineup, items, tallies))):
            raise DrivehouseError(f"{a} and {b} share no variant, and variants are never pooled.")
        by_figure = [_rows(lineup, figure, pairs) for figure in lineup.scoring.figures]
        rows += [row for of_pair in zip(*by_figure, strict=True) for row in of_pair]
        rankings = list(dict.fromkeys(ranking_of(each.key) for each in tallies))
        found = {"slices": _slices(lineup, items, rankings), "regressions": _regressions(lineup, items, rankings)}
        for name, section in (found | lineup.sections()).items():
            sections.setdefault(name, []).extend(section)
        notes += [
            *lineup.notes(),
            *(
                f"difference is the {figure.name} of {a} minus that of {b}: "
                f"{'below' if figure.less_is_better else 'above'} 0 favours {a}."
                for figure in lineup.scoring.figures
            ),
            *["p_value and verdict are Holm-adjusted over the slices of --by."] * bool(selection.slices),
            f"win_rate is the share of frames that {a} wins outright; regressions are where it is worst against {b}.",
            f"In the section slices, the verdicts on {a} and the intervals allow for all the slices that were tried.",
        ]
    tables = {name: tidy(section, selection) for name, section in sections.items()}
    rows = tidy(rows, selection)
    return Report(rows, list(dict.fromkeys(notes)), tables, comparison_layout(lineups, rows))


def _require_comparable(lineup: Lineup) -> None:
    scoring, (a, b) = lineup.scoring, lineup.named
    if a == b:
        raise DrivehouseError(f"Name two different {'groups' if scoring.rules.group else 'models'}.")
    truths = {row["made_for"] for row in scoring.submissions if row["model"] in lineup.names}
    if len(truths) > 1 and not scoring.rules.truth:
        raise DrivehouseError(f"{a} and {b} were made for different truths. Choose one with --truth.")


def _pairs(lineup: Lineup, items: str, tallies: Sequence[Tally]) -> Iterator[_Pair]:
    columns = {**lineup.scoring.columns(), "item": "hash(scene_id, frame, item)"}
    sides: dict[str, _Pair] = {}
    runs = {repr(group.key): group for group in groups_of(lineup.scoring.warehouse, items, tallies, columns)}
    for each in tallies:
        pair = sides.setdefault(repr(each.key | {"model": None}), _Pair([], []))
        pair[lineup.named.index(lineup.names[each.key["model"]])].append(runs[repr(each.key)])
    for pair in sides.values():
        if pair.a and pair.b:
            first = pair.a[0]
            places = np.argsort(np.argsort(first.columns["item"]))
            yield _Pair(
                *(
                    [run if run is first else run.only(np.argsort(run.columns["item"])[places]) for run in own]
                    for own in pair
                )
            )


def _difference(lineup: Lineup, figure: Figure, pair: _Pair) -> tuple[Row, Estimate | None]:
    values_a, values_b = (np.mean([run.columns[figure.column] for run in runs], axis=0) for runs in pair)
    advantage = (values_a - values_b) * (-1 if figure.less_is_better else 1)
    if (lacks := np.isnan(advantage)).any():
        pair, advantage = _Pair(*([run.only(~lacks) for run in runs] for runs in pair)), advantage[~lacks]
    sample_a, sample_b = (
        over_runs(lineup.scoring, name, [figure.sample(run) for run in runs])
        for name, runs in zip(lineup.named, pair, strict=True)
    )
    if not (sample_a and sample_b):
        unknown = ("value_a", "value_b", "difference", "low", "high", "p_value", "verdict", "win_rate", "tie_rate")
        return {"frames": 0} | dict.fromkeys(unknown), None
    estimate = sample_a.minus(sample_b)
    low, high = figure.of_difference(estimate)
    return {
        "frames": len(advantage),
        "value_a": sample_a.value,
        "value_b": sample_b.value,
        "difference": estimate.value,
        "low": low,
        "high": high,
        "p_value": None if _why_no_verdict(lineup, pair) else figure.p_value(estimate),
        "verdict": None,
        "win_rate": float((advantage > TIE).mean()),
        "tie_rate": float((np.abs(advantage) <= TIE).mean()),
    }, estimate


def _why_no_verdict(lineup: Lineup, pair: _Pair) -> list[str]:
    return [f"{run.key['model']} {why}" for run in (*pair.a, *pair.b) if (why := lineup.scoring.why_unranked(run))]


def _adjust(rows: Sequence[Row]) -> None:
    for row, p_value in zip(rows, holm([row["p_value"] for row in rows]), strict=True):
        row["p_value"] = p_value


def _rows(lineup: Lineup, figure: Figure, pairs: Sequence[_Pair]) -> list[Row]:
    scoring, (a, b) = lineup.scoring, lineup.named
    rows, rankings = [], defaultdict(list)
    for pair in pairs:
        sides = {"a": pair.a, "b": pair.b}
        row = {
            "a": a,
            "b": b,
            **scoring.labels(pair.key),
            **{f"truth_changed_{s}": any(scoring.truth_changed(r.key) for r in runs) for s, runs in sides.items()},
            "metric": figure.name,
            **{f"runs_{side}": len(runs) for side, runs in sides.items() if scoring.rules.group},
            **_difference(lineup, figure, pair)[0],
            **{f"coverage_{side}": min(map(scoring.coverage, runs)) for side, runs in sides.items()},
        }
        rows.append(row)
        rankings[ranking_of(pair.key)].append(row)
    for slices in rankings.values():
        _adjust(slices)
    for row, pair in zip(rows, pairs, strict=True):
        if unranked := _why_no_verdict(lineup, pair):
            row["verdict"] = f"no verdict: {', and '.join(unranked)}"
        elif row["difference"] is None:
            row["verdict"] = f"no verdict: one of them has no {figure.name}"
        elif row["low"] is None:
            row["verdict"] = (
                f"too few {'runs' if len(pair.a[0].scenes[0]) > 1 and scoring.rules.group else 'scenes'} to tell"
            )
        elif is_clear(row["p_value"]):
            row["verdict"] = f"{a if (row['difference'] < 0) == figure.less_is_better else b} is better"
        else:
            row["verdict"] = "no clear difference"
    return rows


def _slices(lineup: Lineup, items: str, rankings: Sequence[str]) -> list[Row]:
    """Within each ranking, the values of the standard columns on which the two differ most."""
    scoring, figure = lineup.scoring, lineup.scoring.figures[0]
    described = (
        f"SELECT scene_id, frame, difficulty, maneuver, hazard_category, town, {SPEED_BANDS} AS speed FROM samples "
        f"SEMI JOIN ({items}) USING (scene_id, frame) WHERE dataset = {literal(scoring.name)}"
    )
    sliced = given(report_sql("sliced_items"), items=items, described=kept(scoring.warehouse, described))
    tallies = [
        each for each in tally(scoring.warehouse, sliced, [*RANKING, "by_column", "by_value", "model"]) if each.items
    ]
    values: dict[str, set[str]] = defaultdict(set)
    for each in tallies:
        values[ranking_of(each.key, "by_column")].add(each.key["by_value"])
    # A column with one value slices nothing.
    tallies = [e for e in tallies if ranking_of(e.key) in rankings and len(values[ranking_of(e.key, "by_column")]) > 1]
    tried: dict[str, list[tuple[Row, Estimate]]] = {ranking: [] for ranking in rankings}
    for pair in _pairs(lineup, sliced, tallies):
        (found, estimate), key = _difference(lineup, figure, pair), pair.key
        del found["tie_rate"]
        if estimate and estimate.scenes >= _MIN_SLICE_SCENES:
            where = {"column": key["by_column"], "value": key["by_value"]}
            tried[ranking_of(key)].append((scoring.labels(key) | where | found, estimate))
    rows = []
    for own in tried.values():
        _adjust([row for row, _ in own])
        for row, estimate in sorted(own, key=lambda each: -abs(rounded(each[1].value)))[:_LISTED]:
            low, high = figure.of_difference(estimate, ERROR_RATE / len(own))
            said = verdict(estimate.value, row["p_value"], less_is_better=figure.less_is_better)
            rows.append(row | {"low": low, "high": high, "verdict": said})
    return rows


def paired_sql(items: str, column: str, a: str, b: str) -> str:
    """One row per item that has a truth, with both models' values."""
    of_a, of_b = (
        f"SELECT *, {quote_name(column)}::DOUBLE AS value FROM ({items}) WHERE model = {literal(model)}"
        for model in (a, b)
    )
    return given(report_sql("paired_items"), a=of_a, b=of_b)


def group_means_sql(items: str, column: str, a: str, b: str, runs_of_a: Sequence[str]) -> str:
    """From the items of two groups' runs, those of two models named `a` and `b`: the means over their runs."""
    side = f"CASE WHEN model IN {literal(list(runs_of_a))} THEN {literal(a)} ELSE {literal(b)} END"
    runs = f"SELECT *, {side} AS side, {quote_name(column)}::DOUBLE AS run_value FROM ({items})"
    return f"SELECT *, mean AS {quote_name(column)} FROM ({given(report_sql('mean_items'), runs=runs)})"


def _regressions(lineup: Lineup, items: str, rankings: Sequence[str]) -> list[Row]:
    """Within each ranking, the items on which A is worst against B."""
    scoring, figure, (a, b) = lineup.scoring, lineup.scoring.figures[0], lineup.named
    if scoring.rules.group:
        items = group_means_sql(items, figure.column, a, b, lineup.runs_of(a))
    loss = "difference" if figure.less_is_better else "-difference"
    worst = fetch_rows(
        scoring.warehouse,
        f"SELECT * EXCLUDE (slice, status_b) FROM ({paired_sql(items, figure.column, a, b)}) WHERE {loss} > {TIE} "
        f"QUALIFY row_number() OVER (PARTITION BY {', '.join(RANKING)} ORDER BY {loss} DESC, scene_id, frame, item) "
        f"<= {_LISTED} ORDER BY {loss} DESC, scene_id, frame, item",
    )
    return [
        scoring.labels(row) | {name: value for name, value in row.items() if name not in RANKING and value != ""}
        for ranking in rankings
        for row in worst
        if ranking_of(row) == ranking
    ]
