"""Scoring of class answers: crossing, speed, direction, lane change and bypass."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np

from drivehouse.queries.evaluation.intervals import Array, Totals, jackknife, with_interval
from drivehouse.queries.evaluation.scoring import Group, Scoring
from drivehouse.queries.labels import TASK_LABELS
from drivehouse.queries.sqltext import Row, fetch_rows, literal, report_sql

EITHER_SIDE, NO_ANSWER = "either_side", "no_answer"
_TRUTH_NOTES = {
    "votes": "Truth 'votes': the annotators' commonest label, of cross, not_cross and not_sure.",
    "official": "Truth 'official': the PSI benchmark's rows, where a frame that nobody has labelled is a crossing.",
    "questions": "Truth 'questions': the answers in the LLaVA file, one per window and annotator.",
}


def cell(expected: str, answer: str) -> str:
    """The name of one count of the confusion matrix."""
    return f"{expected} as {answer}"


def confusion(counts: Totals, labels: Sequence[str]) -> Array:
    """(..., truth, answer) counts from named cells; the last answer is no_answer.

    Where either side is right, a lane change counts for the side chosen, and anything else half for each.
    """
    answers = (*labels, NO_ANSWER)
    zero = np.zeros_like(next(iter(counts.values())), dtype=float)
    matrix = np.array([[counts.get(cell(e, a), zero) for a in answers] for e in labels], dtype=float)
    for position, answer in enumerate(answers):
        if (either := counts.get(cell(EITHER_SIDE, answer))) is not None:
            sides = [labels.index(side) for side in ("lane_left", "lane_right")]
            rows = [position] if position in sides else sides
            matrix[rows, position] += either / len(rows)
    return np.moveaxis(matrix, (0, 1), (-2, -1))


def class_metric(name: str, labels: Sequence[str], counts: Totals) -> Array:
    """accuracy, or the mean_class_recall or macro_f1 over the classes that occur in the truth."""
    matrix = confusion(counts, labels)
    right = np.diagonal(matrix, axis1=-2, axis2=-1)
    support, answered = matrix.sum(axis=-1), matrix.sum(axis=-2)[..., :-1]
    if name == "accuracy":
        return np.asarray(right.sum(axis=-1) / support.sum(axis=-1))
    occurs = support > 0
    denominator = support if name == "mean_class_recall" else (support + answered) / 2
    return np.asarray((right / np.where(occurs, denominator, 1)).sum(axis=-1) / occurs.sum(axis=-1))


class ClassScoring(Scoring):
    metric = "accuracy"
    is_share = True
    board_name = "truth"
    no_truth_means = "items on which annotators tie or have not voted yet"

    @property
    def classes(self) -> tuple[str, ...]:
        return TASK_LABELS[self.task]

    @property
    def _expected(self) -> tuple[str, ...]:
        return (*self.classes, EITHER_SIDE) if "lane_left" in self.classes else self.classes

    def baselines(self) -> tuple[str, ...]:
        return ("majority_class",)

    def items_sql(self) -> str:
        arguments = (self.dataset["dataset"], self.task, self.selection.truth)
        return f"FROM _class_scores({', '.join(f'{literal(value)}::VARCHAR' for value in arguments)})"

    def completed_sql(self) -> str:
        return report_sql("class_items")

    def totals(self) -> Mapping[str, str]:
        cells = {
            cell(expected, answer): f"expected = '{expected}' AND coalesce(answer, '{NO_ANSWER}') = '{answer}'"
            for expected, answer in product(self._expected, (*self.classes, NO_ANSWER))
        }
        return cells | {status: f"status = '{status}'" for status in ("missing", "unreadable")}

    def measure(self, group: Group) -> Row:
        row: Row = {"task": self.task, "frames": group.count("n"), "coverage": group.mean("ok")}
        for name in ("accuracy", "mean_class_recall", "macro_f1"):
            estimate = jackknife(group.totals, partial(class_metric, name, self.classes))
            row |= with_interval(name, estimate.value, estimate.share())
        return row | {status: group.count(status) for status in ("missing", "unreadable")}

    def notes(self) -> list[str]:
        made_for = "SELECT made_for FROM models WHERE dataset = ? AND task = 'crossing'"
        truths = [row["made_for"] for row in fetch_rows(self.connection, made_for, [self.dataset["dataset"]])]
        truths = [self.selection.truth] if self.selection.truth else sorted(truths) or ["votes"]
        either = " Where both sides qualify, either is right." if self.task == "lane_change" else ""
        return [
            f"Task {self.task}: a missing or unreadable answer is wrong.{either} mean_class_recall and macro_f1 "
            "are means over the classes in the truth. majority_class gives each row's best single answer.",
            *(_TRUTH_NOTES[truth] for truth in truths if self.task == "crossing"),
        ]

    def sections(self, groups: Sequence[Group]) -> dict[str, list[Row]]:
        rows = []
        for group, expected in product(groups, self._expected):
            counts = {answer: group.count(cell(expected, answer)) for answer in (*self.classes, NO_ANSWER)}
            if any(counts.values()):
                rows.append({"model": group.key["model"], **self.labels(group.key), "expected": expected, **counts})
        return {"confusion": rows}
