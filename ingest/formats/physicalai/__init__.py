"""PhysicalAI-Autonomous-Vehicles, the parent of the Counterfactual, DE and US sets: the ego motion of its clips."""

import re
from collections import defaultdict
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from drivehouse.ingest.formats.drives.cut import STEP_S, Cut
from drivehouse.ingest.formats.reader import Reader, Shard, Source, bucket_of, identify_by_size, is_litter
from drivehouse.ingest.formats.sink import Sink
from drivehouse.ingest.formats.synthetic_label import is_synthetic
from drivehouse.queries.facts import Facts

CLIP_SUFFIX = ".egomotion.parquet"
INDEX_FILE, COLLECTION_FILE = "clip_index.parquet", "metadata/data_collection.parquet"
_CHUNKS, _LABELS = "egomotion.chunk_*.zip", Path("labels/egomotion")
_OWN_FOLDERS = ("labels", "metadata", "camera", "lidar", "radar", "calibration")
_CHUNKS_PER_SHARD, _BUCKETS = 16, 64


def detect(folder: Path, names: set[str]) -> Source | None:
    """Accept the dataset's folder, labels or labels/egomotion within it, or any folder of its chunks."""
    if _LABELS.parts[0] in names and (folder / _LABELS).is_dir():
        root, home = folder, folder / _LABELS
    elif folder.name == _LABELS.parts[0] and _LABELS.name in names:
        root, home = folder.parent, folder / _LABELS.name
    elif any(fnmatch(name, _CHUNKS) for name in names):
        root, home = folder.parents[1] if folder.parts[-2:] == _LABELS.parts else folder, folder
    else:
        return None
    found = [*home.glob("*.zip"), *home.glob(f"*{CLIP_SUFFIX}"), *home.glob(f"*/*{CLIP_SUFFIX}")]
    files = sorted(file for file in found if not (is_litter(file.name) or is_litter(file.parent.name)))
    owned = _OWN_FOLDERS if home == folder / _LABELS else ("egomotion*",)
    return _source(root, files, owned, Cut()) if files else None


def _source(root: Path, files: list[Path], owned: tuple[str, ...], cut: Cut) -> Source:
    return Source(
        format="physicalai",
        name="physicalai",
        location=root,
        root=root,
        synthetic=is_synthetic(root),
        facts=Facts(
            licence="NVIDIA's licence for PhysicalAI-Autonomous-Vehicles",
            use_limits="No part of it may be passed on.",
            horizon_s=cut.future_s,
            rate_hz=1 / STEP_S,
            published={"scenes train": 153_625, "scenes val": 90_928, "scenes test": 61_599},
            family="physicalai",
        ),
        plan=partial(_plan, root, files, cut),
        own_folders=owned,
        resumable=True,
        with_cut=partial(_source, root, files, owned),
    )


def _plan(root: Path, files: list[Path], cut: Cut, scratch: Path) -> list[Shard]:
    """A clip that has been unpacked is read from its own file, and passed over in its chunk."""
    unpacked = frozenset(file.name for file in files if file.suffix != ".zip")
    shards: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        number = re.fullmatch(r".*chunk_(\d+)\.zip", file.name)
        name = f"chunks {int(number[1]) // _CHUNKS_PER_SHARD}" if number else f"bucket {bucket_of(file.name, _BUCKETS)}"
        shards[name].append(file)
    about = {name: root / name for name in (INDEX_FILE, COLLECTION_FILE)}
    stamp = f"{cut} {len(unpacked)}"
    return [
        Shard(
            name,
            partial(identify_by_size, about | {file.name: file for file in own}, stamp),
            partial(_read, root, own, unpacked if own[0].suffix == ".zip" else frozenset(), cut),
        )
        for name, own in shards.items()
    ]


def _read(root: Path, files: list[Path], unpacked: frozenset[str], cut: Cut, sink: Sink) -> None:
    from drivehouse.ingest.formats.physicalai import clips  # It loads SciPy, which takes long.

    clips.read(root, files, unpacked, cut, sink)


READER = Reader((_CHUNKS, INDEX_FILE), detect)
