"""Scoring of a model's answers on pairs of original and edited images."""

from collections.abc import Iterable, Mapping, Sequence

from drivehouse.queries.evaluation.groups import Group, Tally, groups_of, number_sql, tally
from drivehouse.queries.evaluation.scoring import Figure, Scoring
from drivehouse.queries.evaluation.trajectories import plan_change_section
from drivehouse.queries.metrics import SHARE
from drivehouse.queries.sqltext import Row, given, literal, report_sql


def _rate(name: str, column: str, *, less_is_better: bool = False) -> Figure:
    return Figure(name, SHARE, less_is_better, column, lambda group: group.sample_of_mean(group.columns[column]))


class HazardScoring(Scoring):
    board_name = "variant"

    def all_figures(self) -> Iterable[Figure]:
        yield _rate("pair_accuracy", "is_right")
        yield _rate("detection_rate", "detected")
        yield _rate("false_alarm_rate", "false_alarm", less_is_better=True)

    def plain_sql(self) -> str:
        return given(report_sql("hazard_items"), scored=f"FROM hazard_scores WHERE dataset = {literal(self.name)}")

    def columns(self) -> Mapping[str, str]:
        names = ("is_right", "answered", "missing", "detected", "false_alarm", "is_category_right", "box_iou")
        return {name: number_sql(name) for name in names}

    def coverage(self, group: Group) -> float:
        return float(group.columns["answered"].mean() / 2)

    def measure(self, group: Group) -> Row:
        row: Row = {}
        for figure in self.all_figures():
            row |= figure.with_interval(group)
        answered, missing = (int(group.columns[name].sum()) for name in ("answered", "missing"))
        return row | {
            "category_accuracy": group.mean("is_category_right"),
            "box_iou": group.mean("box_iou"),
            "missing": missing,
            "unreadable": 2 * group.items - answered - missing,
        }

    def definitions(self) -> list[str]:
        return [
            "Task hazard, over accepted edits: detection_rate is on edited images, false_alarm_rate on originals, "
            "and pair_accuracy is the share of pairs with both right. A missing or unreadable answer is wrong, "
            "so on an original it is a false alarm.",
            "category_accuracy and box_iou are over all edited images: an undetected hazard scores 0. An answer's "
            "category is the one that it gives, else hazard_category() of its text.",
        ]

    def sections(self, items: str, tallies: Sequence[Tally]) -> dict[str, list[Row]]:
        splits = {each.key["split"] for each in tallies}
        counted = tally(self.warehouse, items, ["model", "split", "hazard_category"])
        rows = [
            {"dataset": self.name, **group.key, **self.row(group)}
            for group in groups_of(self.warehouse, items, counted, self.columns())
            if group.key["split"] in splits
        ]
        return {"by_category": rows} | plan_change_section(self)
