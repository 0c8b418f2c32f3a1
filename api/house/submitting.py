"""Methods that add a model's output, or corrections, to a dataset."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from drivehouse.house.base import Base
from drivehouse.queries.report import Report

if TYPE_CHECKING:
    pass


class Submitting(Base):
    def submit(
        self,
        data: Any,
        *,
        model: str,
        dataset: str,
        rate: float | None = None,
        map: Mapping[str, str] | None = None,
        variant: str | None = None,
        task: str | None = None,
        y_right: bool = False,
    ) -> Report:
        """Store a model's paths or answers from a file, a data frame or a list of dicts."""
        from drivehouse.ingest.submissions.submit import SubmitOptions, submit

        options = SubmitOptions(model, dataset, task, variant, rate, y_right, map or {})
        return submit(self.store, data, options, self.notify)

    def correct(self, data: Any, *, dataset: str = "counterfactual") -> Report:
        """Correct hazard categories, from rows of scene_id and category or a dict of them."""
        from drivehouse.ingest.submissions.corrections import correct

        return correct(self.store, data, dataset, self.notify)
