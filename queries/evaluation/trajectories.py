"""Scoring of predicted paths."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from drivehouse.queries.evaluation.intervals import jackknife, ratio, with_interval
from drivehouse.queries.evaluation.scoring import Group, Scoring
from drivehouse.queries.evaluation.selection import select_frames
from drivehouse.queries.sqltext import Row, fetch_rows, fetch_value, literal, report_sql

MISS_THRESHOLD_M = 2.0
_POINTS_PER_PASS = 30_000_000
RECORDED_FUTURE_NOTE = (
    "Counterfactual's recorded future is what the car did without the inserted hazard. It is not a safe "
    "response to it, so a low error on edited images is no sign of safety."
)


class TrajectoryScoring(Scoring):
    metric = "ade"
    is_share = False
    board_name = "variant"
    no_truth_means = "frames whose truth ends before the horizon"

    def baselines(self) -> tuple[str, ...]:
        name = literal(self.dataset["dataset"])
        has_past = fetch_value(
            self.connection,
            f"SELECT true FROM trajectories WHERE dataset = {name} AND len(past.t) > 1 LIMIT 1",
        )
        return ("constant_velocity", "constant_turn_rate") if has_past else ()

    @property
    def horizon_s(self) -> float:
        return float(self.selection.horizon_s or self.dataset["horizon_s"])

    def items_sql(self) -> str:
        arguments = f"{literal(self.dataset['dataset'])}, {literal(self.horizon_s)}"
        modes = fetch_value(
            self.connection, "SELECT max(modes) FROM models WHERE dataset = ?", [self.dataset["dataset"]]
        )
        frames = f"FROM _frame_scores({arguments}, {literal(1 if modes == 1 else self.selection.k)})"
        if self.baselines():
            frames += f" UNION ALL FROM _baseline_scores({arguments})"
        return f"WITH _scored_frames AS ({frames})\n{report_sql('trajectory_items')}"

    def passes(self) -> list[str]:
        """Ranges of scenes whose paths fit in memory. A join that spills to disk takes twice as long."""
        name = self.dataset["dataset"]
        paths = fetch_value(
            self.connection, "SELECT sum(n) FROM models WHERE dataset = ? AND task = 'trajectory'", [name]
        )
        count = math.ceil((paths or 0) * self.dataset["horizon_s"] * self.dataset["rate_hz"] / _POINTS_PER_PASS)
        if count < 2:
            return super().passes()
        quantiles = (
            f"SELECT quantile_disc(scene_id, {[n / count for n in range(1, count)]}) FROM scenes WHERE dataset = ?"
        )
        bounds = list(map(literal, fetch_value(self.connection, quantiles, [name])))
        between = (f"scene_id >= {low} AND scene_id < {high}" for low, high in pairwise(bounds))
        return [f"scene_id < {bounds[0]}", *between, f"scene_id >= {bounds[-1]}"]

    def totals(self) -> Mapping[str, str]:
        return {
            "fde": "fde",
            "min_ade": "min_ade",
            "min_fde": "min_fde",
            "missed": f"min_fde > {MISS_THRESHOLD_M}",
            "brier": "brier_min_fde",
            "with_probabilities": "status = 'ok' AND brier_min_fde IS NOT NULL",
            "answered_ade": "CASE WHEN status = 'ok' THEN value END",
            "modes": "CASE WHEN status = 'ok' THEN k END",
            **{status: f"status = '{status}'" for status in ("missing", "invalid", "too_short")},
        }

    def measure(self, group: Group) -> Row:
        ade = jackknife({name: group.totals[name] for name in ("value", "n")}, ratio("value"))
        modes = group.mean("modes", "ok")
        has_probabilities = 0 < group.count("with_probabilities") == group.count("ok")
        return {
            "frames": group.count("n"),
            "coverage": group.mean("ok"),
            **with_interval("ade", ade.value, ade.positive()),
            "fde": group.mean("fde"),
            "k": int(modes) if modes and modes.is_integer() else modes,
            "min_ade": group.mean("min_ade"),
            "min_fde": group.mean("min_fde"),
            "miss_rate": group.mean("missed"),
            "ade_answered": group.mean("answered_ade", "ok"),
            **({"brier_min_fde": group.mean("brier")} if has_probabilities else {}),
            **{status: group.count(status) for status in ("missing", "invalid", "too_short")},
            "horizon_s": self.horizon_s,
        }

    def notes(self) -> list[str]:
        fallback = "the constant-velocity baseline" if self.baselines() else "standing still (there is no past)"
        modes = f"the {self.selection.k} most probable modes" if self.selection.k else "all k modes"
        rate_hz = self.dataset["rate_hz"]
        last_s = math.floor((self.horizon_s + 0.001) * rate_hz) / rate_hz
        is_off_grid = self.selection.horizon_s and self.horizon_s - last_s > 0.001
        last = f", which at the truth's {rate_hz:g} Hz scores up to {last_s:g} s" if is_off_grid else ""
        return [
            f"{self.dataset['dataset']}: horizon {self.horizon_s:g} s{last}. A frame that a model failed counts as "
            f"{fallback}; ade_answered leaves those out.",
            "ade and fde are the mean and the final xy distance in metres at the truth's times, of the most "
            f"probable mode (without probabilities, the mean over modes). min_ade and min_fde are over {modes}; "
            f"a miss is a min_fde over {MISS_THRESHOLD_M:g} m.",
            *([RECORDED_FUTURE_NOTE] if self.dataset["format"] == "counterfactual" else []),
        ]

    def sections(self, groups: Sequence[Group]) -> dict[str, list[Row]]:
        return plan_change_section(self)


def plan_change_section(scoring: Scoring) -> dict[str, list[Row]]:
    """How each model's plan changed between the original and the edited image."""
    if scoring.dataset["format"] != "counterfactual":
        return {}
    name = scoring.dataset["dataset"]
    select_frames(scoring.connection, name, scoring.selection)
    rows = fetch_rows(scoring.connection, report_sql("plan_change"), {"dataset": name})
    return {"plan_change": rows} if rows else {}
