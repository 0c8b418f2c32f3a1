"""Model A against model B, paired frame by frame."""

from collections.abc import Sequence

from drivehouse.queries.errors import DrivehouseError, unknown_name
from drivehouse.queries.evaluation.intervals import jackknife, ratio
from drivehouse.queries.evaluation.scoring import Group, Scoring, rounded, sum_by_scene, tidy
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.tasks import nothing_to_score, scorings_for, shared_notes, submissions_of
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Connection, Row, fetch_rows, fetch_value, report_sql

_LISTED = 10
_MIN_SLICE_SCENES = 3
_TIE = 1e-9


def compare(connection: Connection, a: str, b: str, datasets: Sequence[str], selection: Selection) -> Report:
    if a == b:
        raise DrivehouseError("Name two different models.")
    rows: list[Row] = []
    notes: list[str] = []
    sections: dict[str, list[Row]] = {"slices": [], "regressions": []}
    for scoring in scorings_for(connection, datasets, selection):
        _pair_items(scoring, a, b)
        groups = sum_by_scene(connection, "_pairs", ["board", "slice"], _totals(scoring))
        rows += [{"a": a, "b": b, **scoring.labels(group.key), **_measure(scoring, group, a, b)} for group in groups]
        sections["slices"] += _slices(scoring, a, b)
        sections["regressions"] += _regressions(scoring)
        direction = "above" if scoring.is_share else "below"
        notes += [
            *shared_notes(scoring, (a, b)),
            f"difference is the {scoring.metric} of {a} minus that of {b}: {direction} 0, {a} is better. win_rate "
            f"is the share of frames on which {a} is strictly better; regressions are where it is worst against {b}.",
            "The slices were picked for their large differences, so their intervals are leads, not findings.",
        ]
    tables = {name: tidy(section) for name, section in sections.items()}
    return Report(tidy(rows, selection.by), list(dict.fromkeys(notes)), tables)


def _pair_items(scoring: Scoring, a: str, b: str) -> None:
    """Create the temporary table _pairs."""
    connection, submissions = scoring.connection, submissions_of(scoring)
    known = [*(row["model"] for row in submissions), *scoring.baselines()]
    for model in (a, b):
        if model not in known:
            raise unknown_name(f"model for task {scoring.task} on {scoring.dataset['dataset']}", model, known)
    truths = {row["made_for"] for row in submissions if row["model"] in (a, b)}
    if len(truths) > 1 and not scoring.selection.truth:
        raise DrivehouseError(f"{a} and {b} were made for different truths. Choose one with --truth.")
    scoring.select_items((a, b), materialise=True)
    connection.execute(f"CREATE OR REPLACE TEMP TABLE _pairs AS {report_sql('paired_items')}", {"a": a, "b": b})
    if not fetch_value(connection, "SELECT count(*) FROM _pairs"):
        if fetch_value(connection, "SELECT count(*) FROM _items WHERE status <> 'no_truth'"):
            raise DrivehouseError(f"{a} and {b} share no variant, and variants are never pooled.")
        raise nothing_to_score(scoring, fetch_value(connection, "SELECT count(*) FROM _items"))


def _advantage_sql(scoring: Scoring) -> str:
    return "a - b" if scoring.is_share else "b - a"


def _totals(scoring: Scoring) -> dict[str, str]:
    return {
        "n": "1",
        "a": "a",
        "b": "b",
        "difference": "a - b",
        "wins": f"{_advantage_sql(scoring)} > {_TIE}",
        "ties": f"abs(a - b) <= {_TIE}",
        "a_ok": "a_status = 'ok'",
        "b_ok": "b_status = 'ok'",
    }


def _measure(scoring: Scoring, group: Group, a: str, b: str) -> Row:
    estimate = jackknife(group.totals, ratio("difference"))
    low, high = map(rounded, estimate.of_shares(group.count("n")) if scoring.is_share else estimate.symmetric())
    if low is None or high is None:
        verdict = "too few scenes to tell"
    elif low <= 0 <= high:
        verdict = "no clear difference"
    else:
        verdict = f"{a if (low > 0) == scoring.is_share else b} is better"
    return {
        "metric": scoring.metric,
        "frames": group.count("n"),
        "value_a": group.mean("a"),
        "value_b": group.mean("b"),
        "difference": estimate.value,
        "low": low,
        "high": high,
        "verdict": verdict,
        "win_rate": group.mean("wins"),
        "tie_rate": group.mean("ties"),
        "coverage_a": group.mean("a_ok"),
        "coverage_b": group.mean("b_ok"),
    }


def _slices(scoring: Scoring, a: str, b: str) -> list[Row]:
    connection = scoring.connection
    sql = f"CREATE OR REPLACE TEMP TABLE _sliced_pairs AS {report_sql('paired_slices')}"
    connection.execute(sql, {"dataset": scoring.dataset["dataset"]})
    shown = ("frames", "value_a", "value_b", "difference", "low", "high", "win_rate")
    rows = []
    for group in sum_by_scene(connection, "_sliced_pairs", ["board", "by_column", "by_value"], _totals(scoring)):
        if len(group.scenes) >= _MIN_SLICE_SCENES:
            figures = _measure(scoring, group, a, b)
            where = {"column": group.key["by_column"], "value": group.key["by_value"]}
            rows.append(scoring.labels(group.key) | where | {name: figures[name] for name in shown})
    return sorted(rows, key=lambda row: -abs(rounded(row["difference"])))[:_LISTED]


def _regressions(scoring: Scoring) -> list[Row]:
    advantage = _advantage_sql(scoring)
    worst = fetch_rows(
        scoring.connection,
        "SELECT board, scene_id, frame, item, a AS value_a, b AS value_b, a - b AS difference, a_status AS status_a "
        f"FROM _pairs WHERE {advantage} < -{_TIE} ORDER BY {advantage}, board, scene_id, frame, item LIMIT {_LISTED}",
    )
    return [scoring.labels(row) | {k: v for k, v in row.items() if k != "board" and v != ""} for row in worst]
