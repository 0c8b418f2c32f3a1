"""Methods that add a model's output to a dataset."""

from __future__ import annotations

from collections.abc import Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from drivehouse.house.base import Base
from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.report import Report

if TYPE_CHECKING:
    from drivehouse.ingest.submissions.options import Output


class Submitting(Base):
    def submit(
        self,
        data: Any,
        *,
        dataset: str | None = None,
        model: str | None = None,
        each: bool = False,
        set: Mapping[str, object] | None = None,
        rate: float | None = None,
        map: Mapping[str, str] | None = None,
        variant: str | None = None,
        task: str | None = None,
        points: str = "positions",
        scale: float = 1,
        y_right: bool = False,
        x_right: bool = False,
        x_left: bool = False,
        world: bool = False,
        append: bool = False,
        replace: bool = False,
        as_is: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> Report:
        """Store a model's paths or answers, from files, folders, patterns, a data frame, a dict or a list of dicts.

        In a pattern such as runs/{method}/seed{seed}.jsonl, each match is a model with those fields. `set` gives more.
        """
        arguments = SimpleNamespace(**locals())
        from drivehouse.ingest.running.executors import Placement
        from drivehouse.ingest.submissions.submit import submit

        return submit(self.store, outputs_for(self, arguments), Placement(workers, scheduler, self.notify))


def outputs_for(house: Base, given: SimpleNamespace) -> list[Output]:
    """From the arguments that `submit` and `score` share."""
    from drivehouse.ingest.parsing.conventions import Conventions
    from drivehouse.ingest.running.given_paths import lies_in_an_export, paths_of
    from drivehouse.ingest.submissions.fields import checked_changes
    from drivehouse.ingest.submissions.options import SubmitOptions, outputs_of

    axes = {"y_right": given.y_right, "x_right": given.x_right, "x_left": given.x_left}
    conventions = Conventions.of_options(given.rate, given.points, given.scale, **axes)
    options = SubmitOptions(
        given.dataset or "",
        given.task,
        given.variant,
        conventions,
        given.map or {},
        given.append,
        given.replace,
        given.as_is,
        given.world,
    )
    paths, fields = paths_of(given.data), checked_changes(given.set)
    if paths and any(map(lies_in_an_export, paths)):
        from drivehouse.ingest.submissions.exported import exported_outputs

        if outputs := exported_outputs(paths, given.model, options, fields, house.store.snapshot()):
            return outputs
    if not given.dataset:
        raise DrivehouseError("Say which dataset the model was run on, with --dataset.")
    return outputs_of(given.data, given.model, given.each, options, house.notify, fields)
