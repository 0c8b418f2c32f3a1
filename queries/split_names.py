"""What a split's name says of its purpose, where nothing else does."""

import re
from collections.abc import Iterable
from dataclasses import replace

from drivehouse.queries.facts import HELD_OUT, TRAINING, Facts, HeldOutScenes

_EVALUATION = re.compile(r"(?<![a-z])(val|valid|validation|dev|test|testing|eval|evaluation|h[eo]ld_?out)(?![a-z])")
_TRAINING = re.compile(r"(?<!s)train|fine.?tun|(?<![a-z])sft(?![a-z])|^parking_lane$")
# CARLA's validation town. Sets that users cut from those routes keep the split's name.
PARKING_LANE_VALIDATION = HeldOutScenes("parking_lane", "town", "Town13")


def is_for_evaluation(split: str) -> bool:
    """For an export's split. A name such as train_val may be trained on, so it is not."""
    return bool(_EVALUATION.search(split.lower())) and not _TRAINING.search(split.lower())


def with_roles_by_name(facts: Facts, splits: Iterable[str]) -> Facts:
    """For a source that declares no roles. A name such as train_val may be scored on, so it is held out."""
    roles = {
        split: TRAINING if _TRAINING.search(split.lower()) and not _EVALUATION.search(split.lower()) else HELD_OUT
        for split in sorted(splits)
    }
    exceptions = (PARKING_LANE_VALIDATION,) if PARKING_LANE_VALIDATION.split in roles else ()
    return replace(facts, split_roles=roles, held_out_scenes=exceptions)
