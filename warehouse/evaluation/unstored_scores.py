"""Scores that a report needs and no file holds."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from drivehouse.queries.paths.arrays import Array
from drivehouse.warehouse.derived.files import computed
from drivehouse.warehouse.derived.recipes import Recipe
from drivehouse.warehouse.engine.session import Session


@dataclass
class UnstoredScores:
    """For one selection of one dataset. All that is asked for before any is needed takes one reading of the paths."""

    _session: Session
    _files: dict[Recipe, list[Path]] = field(default_factory=dict)
    _asked: list[Recipe] = field(default_factory=list)

    def ask_for(self, recipe: Recipe) -> None:
        self._asked.append(recipe)

    def files_of(self, recipe: Recipe, is_selected: Array | None) -> list[Path]:
        """`is_selected` marks the rows of the truth to score; None is all."""
        if recipe not in self._files:
            session, truth_rows = self._session, None if is_selected is None else np.flatnonzero(is_selected)
            self._files |= computed(session.store, self._asked, lambda: session.scratch, truth_rows)
            self._asked = []
        return self._files[recipe]
