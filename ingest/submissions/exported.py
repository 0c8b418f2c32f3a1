"""An export of predictions, as models' output again. Its manifest says what its rows mean."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.ingest.parsing.conventions import Conventions
from drivehouse.ingest.submissions.fields import Changes
from drivehouse.ingest.submissions.options import Output, SubmitOptions
from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.export.manifest import exported_files
from drivehouse.warehouse.export.reading import exported_rows

_COLUMNS = ["dataset", "model", "variant", "scene_id", "frame", "mode", "probability", "path"]


def exported_outputs(paths: list[Path], model: str | None, options: SubmitOptions, fields: Changes) -> list[Output]:
    """One for each model and dataset. None if a path is of no such export, or an option says how to read it."""
    exports = [exported_files(path) for path in paths]
    found = [each for each in exports if each and {"model", "mode", "path"} <= each[1].columns.keys()]
    if len(found) < len(paths) or options.renames or replace(options.conventions, rate_hz=None) != Conventions():
        return []
    rows = pa.concat_tables(
        (table for _, manifest, parts in found for part in parts for table in exported_rows(manifest, part, _COLUMNS)),
        promote_options="default",
    )
    datasets = rows["dataset"].unique().to_pylist() if "dataset" in rows.column_names else [options.dataset]
    if options.dataset and len(datasets) > 1:
        if options.dataset not in datasets:
            raise DrivehouseError(f"The export holds predictions for {', '.join(datasets)}. Leave out --dataset.")
        datasets = [options.dataset]
    outputs = []
    for dataset in datasets:
        own = (
            rows.filter(pc.equal(rows["dataset"], dataset)).drop_columns("dataset")
            if "dataset" in rows.column_names
            else rows
        )
        names = own["model"].unique().to_pylist()
        if model and len(names) > 1:
            raise DrivehouseError(f"The export holds the models {', '.join(names)}. Leave out --model.")
        # Its reading was judged when it was first submitted, and its manifest states its axes.
        reading = replace(options, dataset=options.dataset or dataset, renames={"waypoints": "path"}, as_is=True)
        outputs += [
            Output(model or name, (own.filter(pc.equal(own["model"], name)).drop_columns("model"),), reading, fields)
            for name in names
        ]
    return outputs
