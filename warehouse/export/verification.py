"""Reads the written files back, to show that they hold what was planned and that no scene is in two splits."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.export.manifest import Split


def written_scenes(paths: Iterable[Path]) -> set[str]:
    scenes: set[str] = set()
    for path in paths:
        with pq.ParquetFile(pa.OSFile(str(path))) as file:
            column = next(name for name in file.schema_arrow.names if name.lower() == "scene_id")
            for batch in file.iter_batches(columns=[column]):
                scenes.update(batch[column].cast(pa.string()).unique().drop_null().to_pylist())
    return scenes


def verify_files(folder: Path, splits: Mapping[str, Split], assigned: Mapping[str, str] | None) -> None:
    """`assigned` gives each scene's split; it is None where the export is not split."""
    homes: dict[str, str] = {}
    for name, split in splits.items():
        paths = [folder / file.path for file in split.files]
        if (rows := sum(pq.read_metadata(pa.OSFile(str(path))).num_rows for path in paths)) != split.rows:
            raise _failure(f"{name} has {rows:,} rows, not {split.rows:,}")
        for scene in sorted(written_scenes(paths)) if assigned is not None else ():
            if homes.setdefault(scene, name) != name:
                raise _failure(f"the scene {scene} is in both {homes[scene]} and {name}")
    for scene, name in homes.items():
        if assigned and assigned.get(scene) != name:
            raise _failure(f"the scene {scene} is in {name}, apart from its group")


def _failure(finding: str) -> DrivehouseError:
    return DrivehouseError(
        f"The written files failed their check: {finding}. Nothing was exported. Please report this."
    )
