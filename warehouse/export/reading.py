"""Reads an export's rows back, in the warehouse's own axes."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from drivehouse.queries.errors import InputError
from drivehouse.warehouse.export.axes import Mirror
from drivehouse.warehouse.export.manifest import Manifest


def exported_rows(manifest: Manifest, part: Path, columns: list[str]) -> Iterator[pa.Table]:
    """Those of `columns` that it has, a row group at a time."""
    mirror = Mirror(has_waypoints=False, has_unpacked_paths=False)
    try:
        with pa.OSFile(str(part)) as stream:
            for batch in pq.ParquetFile(stream).iter_batches(columns=[c for c in columns if c in manifest.columns]):
                yield pa.table(mirror.apply(batch) if manifest.options.y_right else batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(part, f"this part of the export is missing or damaged ({error})") from None
