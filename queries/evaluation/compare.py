"""Model A against model B, paired frame by frame."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from drivehouse.queries.errors import DrivehouseError, unknown_name
from drivehouse.queries.evaluation.groups import Group, Tally, groups_of, tally
from drivehouse.queries.evaluation.scoring import RANKING, Figure, Rules, Scoring, Warehouse, ranking_of, rounded, tidy
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.tasks import scorings_for
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Row, fetch_rows, given, kept, literal, quote_name, report_sql

SPEED_BANDS = (
    "CASE WHEN speed < 2 THEN 'under 2 m/s' WHEN speed < 8 THEN '2 to 8 m/s' WHEN speed < 15 THEN '8 to 15 m/s' "
    "WHEN speed >= 15 THEN '15 m/s and over' END"
)
_LISTED = 10
_MIN_SLICE_SCENES = 3
_TIE = 1e-9


def compare(
    warehouse: Warehouse, a: str, b: str, datasets: Sequence[str], selection: Selection, rules: Rules
) -> Report:
    if a == b:
        raise DrivehouseError("Name two different models.")
    rows: list[Row] = []
    notes: list[str] = []
    sections: dict[str, list[Row]] = {"slices": [], "regressions": []}
    for scoring in scorings_for(warehouse, datasets, selection, rules):
        _require_comparable(scoring, a, b)
        items = scoring.items((a, b))
        tallies = scoring.tallies(items)
        own = [
            _row(scoring, figure, first, second)
            for first, second in _pairs(scoring, items, tallies, a, b)
            for figure in scoring.figures
        ]
        if not own:
            raise DrivehouseError(f"{a} and {b} share no variant, and variants are never pooled.")
        rows += own
        rankings = list(dict.fromkeys(ranking_of(each.key) for each in tallies))
        sections["slices"] += _slices(scoring, items, rankings, a, b)
        sections["regressions"] += _regressions(scoring, items, rankings, a, b)
        notes += [
            *scoring.notes((a, b)),
            *(
                f"difference is the {figure.name} of {a} minus that of {b}: "
                f"{'below' if figure.less_is_better else 'above'} 0 favours {a}."
                for figure in scoring.figures
            ),
            f"win_rate is the share of frames that {a} wins outright; regressions are where it is worst against {b}.",
            "The slices were picked for their large differences, so their intervals are leads, not findings.",
        ]
    tables = {name: tidy(section, selection) for name, section in sections.items()}
    return Report(tidy(rows, selection), list(dict.fromkeys(notes)), tables)


def _require_comparable(scoring: Scoring, a: str, b: str) -> None:
    known = [*(row["model"] for row in scoring.submissions), *scoring.baselines()]
    for model in (a, b):
        if model not in known:
            raise unknown_name(f"model for task {scoring.task} on {scoring.name}", model, known)
    truths = {row["made_for"] for row in scoring.submissions if row["model"] in (a, b)}
    if len(truths) > 1 and not scoring.rules.truth:
        raise DrivehouseError(f"{a} and {b} were made for different truths. Choose one with --truth.")


def _pairs(scoring: Scoring, items: str, tallies: Sequence[Tally], a: str, b: str) -> Iterator[tuple[Group, Group]]:
    """A's and B's groups of the same items, in the same order."""
    columns = {**scoring.columns(), "item": "hash(scene_id, frame, item)"}
    groups = {repr(group.key): group for group in groups_of(scoring.warehouse, items, tallies, columns)}
    for each in tallies:
        if each.key["model"] == a and (other := repr(each.key | {"model": b})) in groups:
            first, second = groups[repr(each.key)], groups[other]
            positions = np.empty(first.items, int)
            positions[np.argsort(first.columns["item"])] = np.argsort(second.columns["item"])
            yield first, second.only(positions)


def _difference(figure: Figure, first: Group, second: Group) -> Row:
    advantage = (first.columns[figure.column] - second.columns[figure.column]) * (-1 if figure.less_is_better else 1)
    if (lacks := np.isnan(advantage)).any():
        first, second, advantage = first.only(~lacks), second.only(~lacks), advantage[~lacks]
    sample_a, sample_b = figure.sample(first), figure.sample(second)
    if not (sample_a and sample_b):
        return {"frames": 0} | dict.fromkeys(
            ("value_a", "value_b", "difference", "low", "high", "win_rate", "tie_rate")
        )
    estimate = sample_a.minus(sample_b)
    low, high = map(rounded, figure.of_difference(estimate))
    return {
        "frames": first.items,
        "value_a": sample_a.estimate().value,
        "value_b": sample_b.estimate().value,
        "difference": estimate.value,
        "low": low,
        "high": high,
        "win_rate": float((advantage > _TIE).mean()),
        "tie_rate": float((np.abs(advantage) <= _TIE).mean()),
    }


def _row(scoring: Scoring, figure: Figure, first: Group, second: Group) -> Row:
    a, b, found = first.key["model"], second.key["model"], _difference(figure, first, second)
    rates = {name: found.pop(name) for name in ("win_rate", "tie_rate")}
    if unranked := [f"{each.key['model']} {why}" for each in (first, second) if (why := scoring.why_unranked(each))]:
        verdict = f"no verdict: {', and '.join(unranked)}"
    elif found["difference"] is None:
        verdict = f"no verdict: one of them has no {figure.name}"
    elif found["low"] is None:
        verdict = "too few scenes to tell"
    elif found["low"] <= 0 <= found["high"]:
        verdict = "no clear difference"
    else:
        verdict = f"{a if (found['high'] < 0) == figure.less_is_better else b} is better"
    return {
        "a": a,
        "b": b,
        **scoring.labels(first.key),
        "truth_changed_a": scoring.truth_changed(first.key),
        "truth_changed_b": scoring.truth_changed(second.key),
        "metric": figure.name,
        **found,
        "verdict": verdict,
        **rates,
        "coverage_a": scoring.coverage(first),
        "coverage_b": scoring.coverage(second),
    }


def _slices(scoring: Scoring, items: str, rankings: Sequence[str], a: str, b: str) -> list[Row]:
    """Within each ranking, the values of the standard columns on which the two differ most."""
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
    rows: dict[str, list[Row]] = {ranking: [] for ranking in rankings}
    for first, second in _pairs(scoring, sliced, tallies, a, b):
        found, key = _difference(scoring.figures[0], first, second), first.key
        del found["tie_rate"]
        if found["frames"] and len(first.scenes[0]) >= _MIN_SLICE_SCENES:
            where = {"column": key["by_column"], "value": key["by_value"]}
            rows[ranking_of(key)].append(scoring.labels(key) | where | found)
    return [row for own in rows.values() for row in sorted(own, key=lambda r: -abs(rounded(r["difference"])))[:_LISTED]]


def paired_sql(items: str, column: str, a: str, b: str) -> str:
    """One row per item that has a truth, with both models' values."""
    of_a, of_b = (
        f"SELECT *, {quote_name(column)}::DOUBLE AS value FROM ({items}) WHERE model = {literal(model)}"
        for model in (a, b)
    )
    return given(report_sql("paired_items"), a=of_a, b=of_b)


def _regressions(scoring: Scoring, items: str, rankings: Sequence[str], a: str, b: str) -> list[Row]:
    """Within each ranking, the items on which A is worst against B."""
    figure = scoring.figures[0]
    loss = "difference" if figure.less_is_better else "-difference"
    worst = fetch_rows(
        scoring.warehouse,
        f"SELECT * EXCLUDE (slice, status_b) FROM ({paired_sql(items, figure.column, a, b)}) WHERE {loss} > {_TIE} "
        f"QUALIFY row_number() OVER (PARTITION BY {', '.join(RANKING)} ORDER BY {loss} DESC, scene_id, frame, item) "
        f"<= {_LISTED} ORDER BY {loss} DESC, scene_id, frame, item",
    )
    return [
        scoring.labels(row) | {name: value for name, value in row.items() if name not in RANKING and value != ""}
        for ranking in rankings
        for row in worst
        if ranking_of(row) == ranking
    ]
