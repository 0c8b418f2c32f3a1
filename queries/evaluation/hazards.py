"""Scoring of a model's answers on Counterfactual's pairs of original and edited images."""

from collections.abc import Mapping, Sequence

from drivehouse.queries.evaluation.intervals import jackknife, ratio, with_interval
from drivehouse.queries.evaluation.scoring import Group, Scoring, sum_by_scene
from drivehouse.queries.evaluation.trajectories import plan_change_section
from drivehouse.queries.sqltext import Row, literal, report_sql

_RATES = {"pair_accuracy": "value", "detection_rate": "detected", "false_alarm_rate": "false_alarm"}


class HazardScoring(Scoring):
    metric = "pair_accuracy"
    is_share = True
    board_name = "variant"

    def items_sql(self) -> str:
        pairs = f"FROM hazard_scores WHERE dataset = {literal(self.dataset['dataset'])}"
        return f"WITH _scored_frames AS ({pairs})\n{report_sql('hazard_items')}"

    def totals(self) -> Mapping[str, str]:
        return {
            **{name: name for name in ("answered", "missing", "detected", "false_alarm", "box_iou")},
            "category": "is_category_right",
            "with_text": "is_category_right IS NOT NULL",
            "with_box": "box_iou IS NOT NULL",
        }

    def measure(self, group: Group) -> Row:
        images = 2 * group.count("n")
        row: Row = {"frames": group.count("n"), "coverage": group.sum("answered") / images}
        for name, total in _RATES.items():
            estimate = jackknife(group.totals, ratio(total))
            row |= with_interval(name, estimate.value, estimate.share())
        return row | {
            "category_accuracy": group.mean("category", "with_text"),
            "box_iou": group.mean("box_iou", "with_box"),
            "missing": group.count("missing"),
            "unreadable": images - group.count("answered") - group.count("missing"),
        }

    def notes(self) -> list[str]:
        return [
            "Task hazard, over accepted edits: detection_rate is on edited images, false_alarm_rate on originals, "
            "and pair_accuracy is the share of pairs with both right. A missing or unreadable answer is wrong, "
            "so on an original it is a false alarm.",
            "category_accuracy and box_iou are over all edited images: an undetected hazard scores 0. Categories "
            "come from hazard_category(), on the description and on the model's text.",
        ]

    def sections(self, groups: Sequence[Group]) -> dict[str, list[Row]]:
        by_category = sum_by_scene(self.connection, "_items", ["model", "hazard_category"], self.all_totals())
        rows = [{"dataset": self.dataset["dataset"], **group.key, **self.measure(group)} for group in by_category]
        return {"by_category": rows} | plan_change_section(self)
