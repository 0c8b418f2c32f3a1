"""Methods that add a model's output, or corrections, to a dataset."""

from collections.abc import Mapping
from typing import Any

from drivehouse.house.base import Base
from drivehouse.queries.report import Report


class Submitting(Base):
    def submit(
        self,
        data: Any,
        *,
        dataset: str,
        model: str | None = None,
        each: bool = False,
        rate: float | None = None,
        map: Mapping[str, str] | None = None,
        variant: str | None = None,
        task: str | None = None,
        points: str = "positions",
        scale: float = 1,
        y_right: bool = False,
        x_right: bool = False,
        x_left: bool = False,
        append: bool = False,
        replace: bool = False,
        as_is: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> Report:
        """Store a model's paths or answers, from files, folders, patterns, a data frame, a dict or a list of dicts."""
        from drivehouse.ingest.parsing.conventions import Conventions
        from drivehouse.ingest.running.executors import Placement
        from drivehouse.ingest.submissions.options import SubmitOptions, outputs_of
        from drivehouse.ingest.submissions.submit import submit

        conventions = Conventions.of_options(rate, points, scale, y_right=y_right, x_right=x_right, x_left=x_left)
        options = SubmitOptions(dataset, task, variant, conventions, map or {}, append, replace, as_is)
        outputs = outputs_of(data, model, each, options, self.notify)
        return submit(self.store, outputs, Placement(workers, scheduler, self.notify))

    def correct(self, data: Any, *, dataset: str = "counterfactual") -> Report:
        """Correct hazard categories, from rows of scene_id and category or a dict of them."""
        from drivehouse.ingest.submissions.corrections import correct

        return correct(self.store, data, dataset, self.notify)
