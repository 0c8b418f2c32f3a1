"""The export, from options to a published folder."""

from pathlib import Path

from drivehouse.queries.report import Report
from drivehouse.warehouse.export.options import ExportOptions
from drivehouse.warehouse.session import Session


def export(
    session: Session,
    out: Path,
    options: ExportOptions,
    *,
    from_manifest: Path | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
) -> Report:
    """Write the export to `out`. Returns one row per split, and the section `classes`."""
    raise NotImplementedError
