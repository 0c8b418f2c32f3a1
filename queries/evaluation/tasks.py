"""Chooses the scoring for a dataset and task, and writes the notes that every task shares."""

from collections.abc import Sequence

from drivehouse.queries.errors import DrivehouseError, unknown_name
from drivehouse.queries.evaluation.classes import ClassScoring
from drivehouse.queries.evaluation.hazards import HazardScoring
from drivehouse.queries.evaluation.scoring import Scoring
from drivehouse.queries.evaluation.selection import Selection
from drivehouse.queries.evaluation.trajectories import TrajectoryScoring
from drivehouse.queries.report import SYNTHETIC_NOTE
from drivehouse.queries.sqltext import Connection, Row, fetch_rows, literal

_HARD_NOTE = (
    "'hard' frames were selected on one base model's errors, so they are hard for that model above all, "
    "and its relatives will look worse on them than others."
)
_TASKS_OF_FORMAT = {
    "counterfactual": ("trajectory", "hazard"),
    "psi": ("crossing", "speed", "direction"),
    "dreamer": ("trajectory", "lane_change", "bypass"),
}


def tasks_of(dataset: Row) -> tuple[str, ...]:
    return _TASKS_OF_FORMAT.get(dataset["format"], ("trajectory",))


def dataset_row(connection: Connection, name: str) -> Row:
    datasets = {row["dataset"]: row for row in fetch_rows(connection, "FROM datasets")}
    if name not in datasets:
        raise unknown_name("dataset", name, datasets)
    return datasets[name]


def submissions_of(scoring: Scoring) -> list[Row]:
    where = f"dataset = {literal(scoring.dataset['dataset'])} AND task = {literal(scoring.task)}"
    return fetch_rows(scoring.connection, f"FROM models WHERE {where} ORDER BY model, variant")


def scorings_for(connection: Connection, names: Sequence[str], selection: Selection) -> list[Scoring]:
    if not names:
        raise DrivehouseError("Name at least one dataset.")
    datasets = [dataset_row(connection, name) for name in dict.fromkeys(names)]
    task = selection.task or ("crossing" if selection.truth else _default_task(connection, datasets[0]))
    for dataset in datasets:
        if task not in tasks_of(dataset):
            raise DrivehouseError(
                f"{dataset['dataset']} has no task {task}. Its tasks: {', '.join(tasks_of(dataset))}."
            )
    if selection.truth and task != "crossing":
        raise DrivehouseError("--truth applies to --task crossing only.")
    if (selection.horizon_s or selection.k) and task != "trajectory":
        raise DrivehouseError("--horizon and --k apply to trajectories only.")
    kind = {"trajectory": TrajectoryScoring, "hazard": HazardScoring}.get(task, ClassScoring)
    return [kind(connection, dataset, task, selection) for dataset in datasets]


def _default_task(connection: Connection, dataset: Row) -> str:
    """Trajectories, unless only other tasks were submitted."""
    submitted = fetch_rows(
        connection, f"SELECT DISTINCT task FROM models WHERE dataset = {literal(dataset['dataset'])}"
    )
    tasks = sorted(row["task"] for row in submitted) or [tasks_of(dataset)[0]]
    if "trajectory" in tasks:
        return "trajectory"
    if len(tasks) > 1:
        raise DrivehouseError(f"{dataset['dataset']} has answers for {', '.join(tasks)}. Choose one with --task.")
    return str(tasks[0])


def shared_notes(scoring: Scoring, models: Sequence[str] | None = None) -> list[str]:
    selection, name = scoring.selection, scoring.dataset["dataset"]
    uses_difficulty = selection.hard or "difficulty" in f"{selection.by} {selection.where} {selection.equals}".lower()
    return [
        *([SYNTHETIC_NOTE] if scoring.dataset["synthetic"] else []),
        *scoring.notes(),
        "Intervals are 95%, with the scene as the unit.",
        *([_HARD_NOTE] if scoring.dataset["format"] == "evaluation" or uses_difficulty else []),
        *(["--common: only what every listed model answered is scored."] if selection.common else []),
        *(
            f"{row['model']} on {name}: {row['warning']}"
            for row in submissions_of(scoring)
            if row["warning"] and (models is None or row["model"] in models)
        ),
    ]


def nothing_to_score(scoring: Scoring, without_truth: int) -> DrivehouseError:
    name, selection = scoring.dataset["dataset"], scoring.selection
    if not submissions_of(scoring) and not scoring.baselines():
        return DrivehouseError(f"Nothing was submitted for task {scoring.task} on {name}. See `drivehouse submit`.")
    if without_truth:
        nominal = f" Its nominal horizon is {scoring.dataset['horizon_s']:g} s." if selection.horizon_s else ""
        return DrivehouseError(f"Nothing to score: {name} has only {scoring.no_truth_means}.{nominal}")
    filters = [
        *([f"--where {selection.where}"] if selection.where else []),
        *(f"{column} = {value}" for column, value in selection.equals.items()),
        *(["--hard"] if selection.hard else []),
        *(["--common"] if selection.common else []),
    ]
    left = f" is left by {' and '.join(filters)}" if filters else ""
    return DrivehouseError(f"Nothing to score: no frame of {name} with a truth for task {scoring.task}{left}.")
