"""What a reader of the counts must also know. The report and the card both say it."""

import json
from collections import Counter
from collections.abc import Collection

from drivehouse.queries.messages import Message, Option
from drivehouse.queries.split_names import is_for_evaluation
from drivehouse.warehouse.export.exported_relation import FRAME_KEY
from drivehouse.warehouse.export.manifest import Split
from drivehouse.warehouse.export.plan import Plan
from drivehouse.warehouse.export.sampling import balanced_splits

_FEW_SHARE = 0.25
_TYPED_BYTES = 10 * 2**20  # Of a JSONL file, from which `datasets` takes the columns' types.


def caveats(plan: Plan, splits: Collection[Split]) -> list[str]:
    missing_images = sum((Counter(split.missing_images) for split in splits), Counter[str]())
    options, total = plan.options, sum(row["rows"] for row in plan.splits)
    relation = plan.chosen.relation
    notes = [*_leaks(plan), *_sampling(plan), *_thinning(plan)]
    exported = {dataset.name for dataset in plan.datasets}
    notes += [f"{name} has no row in this export." for name in options.dataset if name not in exported]
    if plan.dialogues and plan.blank_rows:
        notes.append(f"Left out: {plan.blank_rows:,} of the rows, since {plan.dialogues.why_blank}.")
    if options.exclude:
        notes.append(f"--exclude dropped {len(plan.excluded_scenes):,} scenes.")
    asked = {name.lower() for name in options.columns}
    if asked and (added := [name for name in relation.columns(FRAME_KEY) if name.lower() not in asked]):
        notes.append(f"The key is always written, so {', '.join(added)} came with the chosen columns.")
    if options.dataset and not relation.column("dataset"):
        effect = "keeps rows by scene_id alone" if relation.column("scene_id") else "does not filter its rows"
        notes.append(f"The query has no column dataset, so --dataset {effect}.")
    notes += [
        f"The image of {dataset.name} is the original frame. Only edited_image shows the hazard."
        for dataset in plan.datasets
        if options.images and dataset.rows("hazards") and not plan.dialogues
    ]
    notes += [
        f"{column} is {'absent' if plan.dialogues else 'NULL'} in {count:,} of {total:,} rows: "
        "they have no image, or it was not found in its source."
        for column, count in missing_images.items()
        if count
    ]
    if plan.dialogues and any(map(_may_hide_its_files, splits)):
        notes.append("LLaMA-Factory cannot load a split whose first 10 MB have no file. Then export only rows that do.")
    fetched = [dataset.url for dataset in plan.datasets if dataset.url]
    if fetched and any(missing_images.values()):
        notes.append(f"Images of {', '.join(fetched)} are fetched only by `drivehouse ingest --media`.")
    return notes


def _may_hide_its_files(split: Split) -> bool:
    """Whether the rows that a loader takes its types from may all lack the image or clip that others have."""
    is_long = len(split.files) > 1 or any(file.size_bytes > _TYPED_BYTES for file in split.files)
    return is_long and any(0 < count < split.rows for count in split.missing_images.values())


def _leaks(plan: Plan) -> list[str]:
    notes = [
        f"{row['split']} holds {row['held_out_scenes']:,} scenes that their source holds out: "
        "a model trained on it cannot be scored fairly on that source."
        for row in plan.splits
        if row["held_out_scenes"] and plan.options.split and not is_for_evaluation(row["split"])
    ]
    for dataset in plan.datasets:
        if cut := plan.cut_units.get(dataset.name):
            unit = dataset.facts.independent_unit
            shared = "roads recur across scenes" if unit == "town" else f"the scenes of one {unit} are not independent"
            notes.append(
                f"In {dataset.name}, {shared}. "
                f"The splits share no scene, but they share {cut:,} {unit}{'s' * (cut > 1)}."
            )
    return notes


def _thinning(plan: Plan) -> list[str]:
    """Scoring interpolates an answer at the truth's times, which is exact only if it has a point at each."""
    rate_hz = plan.options.rate
    if not rate_hz or (plan.dialogues and not any(dialogue.points for dialogue in plan.dialogues.by_dataset)):
        return []
    return [
        f"At {rate_hz:g} Hz, the paths lack some of the points on which {dataset.name} is scored, so even a model that "
        "repeats them has an error. Submit the export itself, with --model NAME, to see how large."
        for dataset in plan.datasets
        if dataset.facts.horizon_s
        and not (dataset.facts.rate_hz and round(rate_hz / dataset.facts.rate_hz, 3) % 1 == 0)
    ]


def _sampling(plan: Plan) -> list[str]:
    options, names = plan.options, [row["split"] for row in plan.splits]
    notes = []
    if balanced := balanced_splits(names, options):
        natural = [name for name in names if name not in balanced]
        kept = f" Left at natural shares: {', '.join(natural)}." if natural else ""
        how = "Weighted" if options.weights else f"Capped at {options.cap:,} rows" if options.cap else "Balanced"
        notes.append(f"{how} by {', '.join(options.balance)}: {', '.join(balanced)}.{kept}")
        for name in balanced if not (options.cap or options.weights) else ():
            sizes = plan.unsampled[name]
            rarest, total = min(sizes, key=sizes.__getitem__), sum(sizes.values())
            if (left := sizes[rarest] * len(sizes)) < _FEW_SHARE * total:
                notes.append(
                    Message(
                        Option("balance"),
                        f" keeps only {left:,} of the {total:,} rows of {name}, since the class "
                        f"{', '.join(value or 'NULL' for value in json.loads(rarest))} has {sizes[rarest]:,}. ",
                        Option("cap"),
                        " N keeps up to N rows of every class, and ",
                        Option("weights"),
                        " keeps them all.",
                    )
                )
        notes += [
            f"{row['split']} has no row of the class {row['class']}."
            for row in plan.classes
            if row["column"] == plan.classes[0]["column"] and row["split"] in balanced and not row["rows"]
        ]
    if options.limit and (total := sum(row["rows"] for row in plan.splits)) < options.limit:
        notes.append(Message(f"There are only {total:,} rows, fewer than ", Option("limit"), f" {options.limit:,}."))
    return notes
