"""Chooses the scoring for a dataset and task."""

from collections.abc import Sequence

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.evaluation.classes import ClassScoring
from drivehouse.queries.evaluation.hazards import HazardScoring
from drivehouse.queries.evaluation.scoring import Rules, Scoring, Warehouse
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.trajectories import TrajectoryScoring
from drivehouse.queries.sqltext import fetch_rows, literal


def scorings_for(warehouse: Warehouse, names: Sequence[str], selection: Selection, rules: Rules) -> list[Scoring]:
    if not names:
        raise DrivehouseError("Name at least one dataset.")
    tasks = {name: list(warehouse.facts(name).tasks) for name in names}
    task = rules.task or ("crossing" if rules.truth else _default_task(warehouse, names[0]))
    for name, own in tasks.items():
        if task not in own:
            raise DrivehouseError(f"{name} has no task {task}. Its tasks: {', '.join(own)}.")
    if rules.truth and task != "crossing":
        raise DrivehouseError("--truth applies to --task crossing only.")
    if (rules.horizons_s or rules.k) and task != "trajectory":
        raise DrivehouseError("--horizon and --k apply to trajectories only.")
    kind = {"trajectory": TrajectoryScoring, "hazard": HazardScoring}.get(task, ClassScoring)
    datasets = {row["dataset"]: row for row in fetch_rows(warehouse, "FROM datasets")}
    return [kind(warehouse, datasets[name], task, selection, rules) for name in tasks]


def _default_task(warehouse: Warehouse, dataset: str) -> str:
    """Trajectories, unless only other tasks were submitted."""
    submitted = fetch_rows(warehouse, f"SELECT DISTINCT task FROM submissions WHERE dataset = {literal(dataset)}")
    tasks = sorted(row["task"] for row in submitted) or [next(iter(warehouse.facts(dataset).tasks))]
    if "trajectory" in tasks:
        return "trajectory"
    if len(tasks) > 1:
        raise DrivehouseError(f"{dataset} has answers for {', '.join(tasks)}. Choose one with --task.")
    return str(tasks[0])
