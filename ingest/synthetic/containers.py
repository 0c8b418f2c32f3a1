"""Files and archives that hold no clock time, so that the same seed gives the same bytes."""

import gzip
import tarfile
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write_json(path: Path, value: object) -> None:
    write_file(path, msgspec.json.encode(value))


def write_json_gz(path: Path, value: object) -> None:
    text = msgspec.json.format(msgspec.json.encode(value), indent=4)
    path.write_bytes(gzip.compress(text, compresslevel=6, mtime=0))


def write_stored_zip(path: Path, members: Iterable[tuple[str, bytes]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_STORED) as archive:
        for name, content in members:
            archive.writestr(zipfile.ZipInfo(name), content)


def write_npz(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Like `np.savez_compressed` at the fastest level, since floats barely shrink at any."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def write_tar_gz(path: Path, files: Iterable[Path]) -> None:
    with (
        gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for file in files:
            member = tarfile.TarInfo(file.name)
            member.size = file.stat().st_size
            with file.open("rb") as content:
                archive.addfile(member, content)
