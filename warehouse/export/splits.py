"""Assigns every chosen scene to one split."""

from itertools import accumulate

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import fetch_rows, fetch_value
from drivehouse.warehouse.export.chosen_rows import ChosenRows
from drivehouse.warehouse.export.options import SOURCE_SPLIT, check_split_names
from drivehouse.warehouse.export.statements import materialised, statement

UNSPLIT = "data"


def assign_scenes(chosen: ChosenRows) -> str:
    """Returns the relation of sql/assignments.sql."""
    options = chosen.options
    # In the order of their names, so that the order in which shares are typed does not matter.
    shares = dict(sorted(options.shares.items()))
    parameters = {
        "seed": str(options.seed),
        "names": list(shares) or [UNSPLIT],
        "bounds": [float(bound) for bound in accumulate(shares.values())][:-1],
        "is_by_scene": not options.group_by,
        "is_by_source": options.split == SOURCE_SPLIT,
    }
    query = statement("assignments", rows=chosen.rows, scenes=chosen.scenes)
    return materialised(chosen.session, "assignments", query, parameters)


def filled_splits(chosen: ChosenRows, assignments: str) -> list[str]:
    return [row["split"] for row in fetch_rows(chosen.session, f"SELECT DISTINCT split FROM {assignments} ORDER BY 1")]


def split_names(chosen: ChosenRows, assignments: str) -> list[str]:
    """In the order asked for, else training first. A requested split that got no group is an error."""
    options, filled = chosen.options, filled_splits(chosen, assignments)
    if empty := [name for name in options.shares if name not in filled]:
        groups = fetch_value(chosen.session, f"SELECT count(DISTINCT group_key) FROM {assignments}")
        raise DrivehouseError(
            f"The split {' and '.join(empty)} came out empty: the selection has {groups:,} "
            f"{'group' if groups == 1 else 'groups'} by {options.group_by or 'scene_id'}, and none was drawn for it. "
            "Try another --seed, a larger share or a wider selection."
        )
    check_split_names(filled)
    return list(options.shares) or sorted(filled, key=lambda name: ("train" not in name.lower(), name != "val", name))
