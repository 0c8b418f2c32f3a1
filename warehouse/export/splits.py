"""Assigns every selected scene to one split, in the temporary table _export_assignments."""

import re
from itertools import accumulate

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import fetch_rows, fetch_value
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.export.options import SOURCE_SPLIT, ExportOptions, check_split_names
from drivehouse.warehouse.export.statements import statement

UNSPLIT = "data"
_EVALUATION = re.compile(r"(?<![a-z])(val|valid|validation|dev|test|testing|eval|evaluation|h[eo]ld_?out)(?![a-z])")


def is_for_training(split: str) -> bool:
    """Wider than Hugging Face's rule, which takes train_2 and training but not trainval."""
    return "train" in split.lower()


def is_for_evaluation(split: str) -> bool:
    return bool(_EVALUATION.search(split.lower())) and not is_for_training(split)


def assign_scenes(session: Session, options: ExportOptions) -> None:
    # In the order of their names, so that the order in which shares are typed does not matter.
    shares = dict(sorted(options.shares.items()))
    session.execute(
        statement("assignments"),
        {
            "seed": str(options.seed),
            "names": list(shares) or [UNSPLIT],
            "bounds": [float(bound) for bound in accumulate(shares.values())][:-1],
            "is_by_scene": not options.group_by,
            "is_by_source": options.split == SOURCE_SPLIT,
        },
    )


def split_names(session: Session, options: ExportOptions) -> list[str]:
    """In the order asked for, else training first. A requested split that got no group is an error."""
    filled = [row["split"] for row in fetch_rows(session, "SELECT DISTINCT split FROM _export_assignments")]
    if empty := [name for name in options.shares if name not in filled]:
        groups = fetch_value(session, "SELECT count(DISTINCT group_key) FROM _export_assignments")
        raise DrivehouseError(
            f"The split {' and '.join(empty)} came out empty: the selection has {groups:,} "
            f"{'group' if groups == 1 else 'groups'} by {options.group_by or 'scene_id'}, and none was drawn for it. "
            "Try another --seed, a larger share or a wider selection."
        )
    check_split_names(filled)
    return list(options.shares) or sorted(filled, key=lambda name: (not is_for_training(name), name != "val", name))
