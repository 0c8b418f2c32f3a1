"""`compare`: fetches two sides' scores, and hands them to the evaluation in pairs."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.evaluation.compare import (
    LISTED,
    Comparison,
    Pair,
    TriedSlice,
    comparison_report,
    pairs_of,
    require_comparable,
    telling_slices,
    tried_slices,
)
from drivehouse.queries.evaluation.figures import Figure
from drivehouse.queries.evaluation.intervals import TIE
from drivehouse.queries.evaluation.lineup import Lineup
from drivehouse.queries.evaluation.report_rows import ranking_of
from drivehouse.queries.evaluation.rules import Rules
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.messages import Option
from drivehouse.queries.paths.arrays import Array
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Row, fetch_rows
from drivehouse.queries.statuses import STATUSES
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.evaluation.items import Cell, ScoredItems, merged
from drivehouse.warehouse.evaluation.lineups import items_of, lineups_for
from drivehouse.warehouse.evaluation.scorings import reported_scorings
from drivehouse.warehouse.threads import in_threads

SPEED_BANDS = (
    "CASE WHEN speed < 2 THEN 'under 2 m/s' WHEN speed < 8 THEN '2 to 8 m/s' WHEN speed < 15 THEN '8 to 15 m/s' "
    "WHEN speed >= 15 THEN '15 m/s and over' END"
)
_SLICED = ("difficulty", "hazard_category", "maneuver", "speed", "town")  # The section slices tries these.
_TRAITS = {name: SPEED_BANDS if name == "speed" else name for name in _SLICED}


def compare(session: Session, a: str, b: str, datasets: Sequence[str], selection: Selection, rules: Rules) -> Report:
    if rules.best and not rules.group:
        raise DrivehouseError(
            Option("best", rules.best), " chooses among runs' checkpoints: name A and B by ", Option("group"), " FIELD."
        )
    comparisons = []
    lineups = lineups_for(session, reported_scorings(session, datasets, selection, rules, (a, b)), compared=(a, b))
    for lineup in lineups:
        require_comparable(lineup)
    for lineup, items in zip(lineups, items_of(session, lineups, _TRAITS), strict=True):
        items.hold_columns()
        groups = {group.tally.order: group for group in items.groups()}
        reported = lineup.scoring.reported([group.tally for group in groups.values()])
        if not (pairs := pairs_of(lineup, (groups[tally.order] for tally in reported))):
            raise DrivehouseError(f"{a} and {b} share no variant, and variants are never pooled.")
        rankings: dict[str, list[Pair]] = {}
        for pair in pairs:
            rankings.setdefault(ranking_of(pair.key), []).append(pair)
        regressions = [row for own in rankings.values() for row in _regressions(session, lineup, items, own)]
        tried = chain.from_iterable(in_threads(partial(_sliced_by, lineup, items), _SLICED))
        comparisons.append(Comparison(lineup, pairs, telling_slices(lineup, tried, list(rankings)), regressions))
    return comparison_report(comparisons)


def _sliced_by(lineup: Lineup, items: ScoredItems, name: str) -> list[TriedSlice]:
    def slice_of(cell: Cell) -> tuple[object, Row] | None:
        value = (cell.traits or {})[name]
        return None if value is None else ((name, value), {"column": name, "value": value})

    if len({found[0] for found in map(slice_of, items.cells) if found}) < 2:
        return []
    groups = items.groups(merged(items.cells, slice_of))
    return tried_slices(lineup, pairs_of(lineup, (group for group in groups if group.items)))


def _regressions(session: Session, lineup: Lineup, items: ScoredItems, slices: Sequence[Pair]) -> list[Row]:
    """The items of one ranking on which A is worst against B. Equal ones come in order of their keys."""
    figure = lineup.scoring.figures[0]
    of_slices = [_worst_items(pair, figure) for pair in slices]
    ids, losses, values_a, values_b, statuses = (np.concatenate(own, axis=-1) for own in zip(*of_slices, strict=True))
    if not len(ids):
        return []
    places = {"id": ids, "position": np.arange(len(ids)), "place": np.unique(-losses, return_inverse=True)[1]}
    with session.registered(pa.table(places)) as worst:
        keys = fetch_rows(
            session,
            f"SELECT position, scene_id, frame, item FROM ({items.keys_sql(slices[0].key['variant'])}) "
            f"JOIN {worst} USING (id) ORDER BY place, scene_id, frame, item LIMIT {LISTED}",
        )
    rows = []
    for key in keys:
        position = key.pop("position")
        a, b = float(values_a[position]), float(values_b[position])
        status = min((STATUSES[code] for code in statuses[:, position] if code), default="ok")
        found = {name: value for name, value in key.items() if value != ""}
        found |= {"value_a": a, "value_b": b, "difference": a - b, "status_a": status}
        rows.append(lineup.scoring.labels(slices[0].key | {"slice": None}) | found)
    return rows


def _worst_items(pair: Pair, figure: Figure) -> tuple[Array, ...]:
    """The ids, losses, both values and (runs of A, items) statuses of the items that may be listed as regressions."""
    values_a, values_b = pair.values(figure.column)
    losses = values_a - values_b if figure.less_is_better else values_b - values_a
    losing = losses[losses > TIE]
    if len(losing) > LISTED:
        losing.partition(-LISTED)
    worst = np.flatnonzero(losses >= losing[-LISTED:].min(initial=np.inf))
    statuses = np.array([run.columns["status"][worst] for run in pair.a])
    return pair.a[0].columns["id"][worst], losses[worst], values_a[worst], values_b[worst], statuses
