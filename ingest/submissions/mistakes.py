"""Recognises the classic mistakes in a submission, by how it lies against the truth."""

from drivehouse.queries.evaluation.statuses import count_statuses
from drivehouse.queries.sqltext import Connection, fetch_rows, fetch_value, report_sql
from drivehouse.warehouse.store.snapshot import Submission

_SAMPLE_ROWS = 5000
_MIN_SUSPECT_ANSWERS = 20


def likely_mistake(connection: Connection, submission: Submission) -> str | None:
    """`connection` must hold no other model."""
    if submission.task == "trajectory":
        return _mistake_in_paths(connection, submission)
    largest_px = "SELECT max(list_max(box)) FROM answers WHERE variant = ?"
    if 0 < (fetch_value(connection, largest_px, [submission.variant]) or 0) <= 1:
        return "the boxes lie within 0 to 1, which looks normalised. Give them in pixels."
    statuses = count_statuses(connection, *submission.key)
    if statuses["right"] == statuses["ok"] >= _MIN_SUSPECT_ANSWERS:
        return "every answer is right, which looks like the truth itself. --map names the model's own field."
    return None


def _mistake_in_paths(connection: Connection, submission: Submission) -> str | None:
    rows = sum(file.rows for file in submission.files) // (submission.modes or 1)
    parameters = {"model": submission.model, "dataset": submission.dataset, "variant": submission.variant}
    shape = fetch_rows(connection, report_sql("submission_shape"), parameters | {"one_in": 1 + rows // _SAMPLE_ROWS})[0]
    if shape["share_late"] is None:
        return None
    if shape["share_late"] > 0.5:
        return (
            "the paths start after the truth ends. Times must be seconds from the frame, and --rate points per second."
        )
    if shape["first_excess_m"] > 5:
        return "the paths start far from the car, which looks like world coordinates. Give metres in the ego frame."
    if shape["unswapped_error_m"] > 1 and shape["swapped_error_m"] < shape["unswapped_error_m"] / 2:
        return "the axes look swapped. x must point forward and y left."
    found = []
    if shape["lateral_error_m"] > 0.2 and shape["mirrored_error_m"] < shape["lateral_error_m"] / 2:
        found.append("y looks mirrored. It must point left; --y-right converts paths whose y points right.")
    if (shape["share_at_anchor"] or 0) > 0.9:
        found.append("the anchor point [0, 0] looks included, which delays every point by a step. Remove it.")
    elif (ratio := shape["reach_ratio"]) and (0.05 < ratio < 0.55 or ratio > 1.8):
        found.append(f"the paths go {ratio:.2g} times as far as the truth, which looks like a wrong rate or unit.")
    return " Also, ".join(found) or None
