"""A synthetic PhysicalAI DE or US evaluation set."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from drivehouse.ingest.formats.synthetic_label import mark_synthetic
from drivehouse.ingest.synthetic.containers import write_file, write_json, write_stored_zip
from drivehouse.ingest.synthetic.drawing import png_bytes
from drivehouse.ingest.synthetic.motion import Drives, Floats, sample_drives
from drivehouse.ingest.synthetic.physicalai import OVERSAMPLING, oversampled_view, scene_ids

_TIMES_S = np.linspace(-2.0, 6.0, 33)
_PAST_POINTS = 9
_HARD_SHARE = {"DE": 0.143, "US": 0.10}
_BLOCK_RECORDS = 2_000
_FIRST_LISTED_SHARE = 0.02


def write(
    folder: Path,
    *,
    country: Literal["DE", "US"] = "DE",
    records: int = 1200,
    images: int = 60,
    pictures_notable: bool = False,
    zipped: bool = True,
    seed: int = 0,
) -> None:
    """Write `records` rows, of which the first `images` have a camera frame, and perhaps the notable ones too."""
    mark_synthetic(folder)
    rng = np.random.default_rng([seed, *country.encode()])
    keys = _keys(rng, records, has_shards=country == "US")
    drives = sample_drives(rng, records)
    poses = np.empty((records, len(_TIMES_S), 3))
    for start in range(0, records, _BLOCK_RECORDS):
        block = slice(start, start + _BLOCK_RECORDS)
        poses[block] = drives[block].poses(_TIMES_S)
    hard_count = round(records * _HARD_SHARE[country])
    difficulty = _difficulty(rng, poses, hard_count)

    rows = zip(keys, poses, drives.objectives(), difficulty, strict=True)
    with (folder / "dataset.jsonl").open("wb", buffering=1 << 20) as file:
        file.writelines(_line(*row) for row in rows)
    counts = {"total": records, "hard": hard_count, "easy": records - hard_count}
    manifest = {"country": country, "seed": seed, "counts": counts, "sources": ["synthetic"]}
    write_json(folder / "build_manifest.json", manifest)

    notable = _notable(keys, poses, difficulty) if pictures_notable else set()
    pictured = sorted({*range(min(images, records)), *notable})
    half = (len(pictured) + 1) // 2
    for part, indices in enumerate((pictured[:half], pictured[half:])):
        frames = _frames(keys, drives, indices)
        if zipped:
            write_stored_zip(folder / "camera" / f"camera_{part:02d}.zip", frames)
        else:
            for name, content in frames:
                write_file(folder / name, content)


def _keys(rng: np.random.Generator, records: int, has_shards: bool) -> list[dict[str, Any]]:
    scene = np.repeat(np.arange(records), rng.integers(1, 5, records))[:records]
    position = np.arange(records) - np.searchsorted(scene, scene)
    # A clip lasts 20 s, and a frame needs 2 s before it and 6 s after.
    timestamp_us = 2_000_000 + 3_000_000 * position + 100_000 * rng.integers(0, 25, records)
    ids = scene_ids(rng, int(scene.max(initial=0)) + 1)
    chunks = rng.choice(3000, min(3000, 2 + records // 100), replace=False)
    chunk = rng.choice(chunks, len(ids)).tolist()
    return [
        {"chunk_name": f"chunk_{chunk[index]:04d}", "scene_id": ids[index], "timestamp_us": timestamp}
        | ({"shard_id": chunk[index] % 8} if has_shards else {})
        for index, timestamp in zip(scene.tolist(), timestamp_us.tolist(), strict=True)
    ]


def _notable(keys: list[dict[str, Any]], poses: Floats, difficulty: list[str]) -> set[int]:
    """The frames that a newcomer opens: hard ones, those that head a list by scene, and those furthest off course."""
    count = round(len(keys) * _FIRST_LISTED_SHARE)
    by_scene = sorted(range(len(keys)), key=lambda index: keys[index]["scene_id"])
    furthest = np.argsort(-_constant_velocity_ade_m(poses))[: 3 * count].tolist()
    return {*by_scene[:count], *furthest, *(index for index, level in enumerate(difficulty) if level == "hard")}


def _constant_velocity_ade_m(poses: Floats) -> Floats:
    velocity_mps = poses[:, _PAST_POINTS - 2, None, :2] / _TIMES_S[_PAST_POINTS - 2]
    miss_m = poses[:, _PAST_POINTS:, :2] - velocity_mps * _TIMES_S[_PAST_POINTS:, None]
    return np.asarray(np.hypot(miss_m[..., 0], miss_m[..., 1]).mean(axis=1))


def _difficulty(rng: np.random.Generator, poses: Floats, hard_count: int) -> list[str]:
    """The stand-in for the base model errs like constant velocity, give or take."""
    ade_m = _constant_velocity_ade_m(poses)
    rank = np.argsort(-(ade_m + 0.5) * rng.lognormal(0, 0.6, len(poses))).argsort()
    return ["hard" if is_hard else "easy" for is_hard in (rank < hard_count).tolist()]


def _line(key: dict[str, Any], poses: Floats, objective: str, difficulty: str) -> bytes:
    record = key | {
        "egomotion": poses[:_PAST_POINTS].tolist(),
        "ground_truth_waypoints": poses[_PAST_POINTS:].tolist(),
        "objective": objective,
        "difficulty": difficulty,
    }
    return msgspec.json.encode(record) + b"\n"


def _frames(keys: list[dict[str, Any]], drives: Drives, indices: list[int]) -> Iterator[tuple[str, bytes]]:
    for index in indices:
        key = keys[index]
        image = oversampled_view(drives[index : index + 1], key["scene_id"]).reduce(OVERSAMPLING)
        yield f"{key['chunk_name']}/{key['scene_id']}/{key['timestamp_us']}.png", png_bytes(image)
