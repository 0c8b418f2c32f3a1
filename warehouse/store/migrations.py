"""Reads a snapshot of an earlier format as the current one. No data file is rewritten.

What is written here is fixed: it says what each reader of format 1 left unsaid, whatever readers declare now.
"""

from typing import Any

_HARD_FRAMES = (
    "'hard' frames were selected on one base model's errors, so they are hard for that model above all, "
    "and its relatives will look worse on them than others."
)
_RECORDED_FUTURE = (
    "Counterfactual's recorded future is what the car did without the inserted hazard. It is not a safe "
    "response to it, so a low error on edited images is no sign of safety."
)


def _task(truth: str, *variants: str, truth_if: str | None = None) -> dict[str, Any]:
    return {"truth": truth, "variants": variants, "truth_if": truth_if}


_FACTS_BY_READER: dict[str, dict[str, Any]] = {
    "counterfactual": {
        "tasks": {
            "trajectory": _task("trajectories", "original", "edited"),
            "hazard": _task("hazards", "original", "edited"),
        },
        "cautions": {"trajectory": _RECORDED_FUTURE},
    },
    "evaluation": {"cautions": {"trajectory": _HARD_FRAMES}},
    "psi": {"tasks": dict.fromkeys(("crossing", "speed", "direction"), _task("intents"))},
    "dreamer": {
        "tasks": {
            "trajectory": _task("candidates", "left", "right", truth_if="selected"),
            "lane_change": _task("intents"),
            "bypass": _task("intents"),
        }
    },
}


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    for dataset in stored["datasets"]:
        dataset["facts"] |= {"tasks": {"trajectory": _task("trajectories")}} | _FACTS_BY_READER.get(
            dataset["format"], {}
        )
    return stored
