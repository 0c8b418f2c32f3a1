"""What a reader of the counts must also know. The report and the card both say it."""

from drivehouse.warehouse.export.plan import Plan
from drivehouse.warehouse.export.sampling import balanced_splits
from drivehouse.warehouse.export.source import FRAME_KEY
from drivehouse.warehouse.export.splits import is_for_training


def caveats(plan: Plan, missing_images: dict[str, int]) -> list[str]:
    options, total = plan.options, sum(row["rows"] for row in plan.splits)
    notes = [*_leaks(plan), *_sampling(plan)]
    if options.exclude:
        notes.append(f"--exclude dropped {len(plan.excluded_scenes):,} scenes.")
    asked = {name.lower() for name in options.columns}
    if asked and (added := [name for name in plan.source.columns(FRAME_KEY) if name.lower() not in asked]):
        notes.append(f"The key is always written, so {', '.join(added)} came with the chosen columns.")
    if options.dataset and not plan.source.column("dataset"):
        effect = "keeps rows by scene_id alone" if plan.source.column("scene_id") else "does not filter its rows"
        notes.append(f"The query has no column dataset, so --dataset {effect}.")
    if options.images and plan.has_hazards:
        notes.append("Counterfactual's image is the original frame. Only edited_image shows the hazard.")
    notes += [
        f"{column} is NULL in {count:,} of {total:,} rows: they have no image, or it was not found in its source."
        for column, count in missing_images.items()
        if count
    ]
    return notes


def _leaks(plan: Plan) -> list[str]:
    notes = [
        f"{row['split']} holds {row['held_out_scenes']:,} scenes that their source holds out: "
        "a model trained on it cannot be scored fairly on that source."
        for row in plan.splits
        if row["held_out_scenes"] and is_for_training(row["split"])
    ]
    if plan.options.split and plan.has_carla_scenes and (plan.options.group_by or "").strip().lower() != "town":
        notes.append(
            "CARLA roads recur across routes, so the splits share no route but may share roads. "
            "Only shares with --group-by town keep roads apart."
        )
    return notes


def _sampling(plan: Plan) -> list[str]:
    options, names = plan.options, [row["split"] for row in plan.splits]
    notes = []
    if balanced := balanced_splits(names, options):
        natural = [name for name in names if name not in balanced]
        kept = f" Left at natural shares: {', '.join(natural)}." if natural else ""
        notes.append(f"Balanced by {', '.join(options.balance)}: {', '.join(balanced)}.{kept}")
        notes += [
            f"{row['split']} has no row of the class {row['class']}."
            for row in plan.classes
            if row["column"] == plan.classes[0]["column"] and row["split"] in balanced and not row["rows"]
        ]
    if options.limit and (total := sum(row["rows"] for row in plan.splits)) < options.limit:
        notes.append(f"There are only {total:,} rows, fewer than --limit {options.limit:,}.")
    return notes
