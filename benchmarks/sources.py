"""Writes the benchmarks' synthetic sources: `sources.py KIND FOLDER TIMES`, at TIMES the usual size."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from drivehouse.ingest.formats.synthetic_label import mark_synthetic
from drivehouse.ingest.synthetic import counterfactual, dreamer, evaluation, psi, simlingo

PATHS, CHECKPOINT_PATHS, CHECKPOINTS = 1_200_000, 19_999, 100
_BATCH_ROWS = 100_000
_FRAMES_PER_SCENE = 75


def cards(folder: Path, times: int) -> None:
    dreamer.write(folder / "dreamer", frames=2_061_176 * times, candidates=1_197_005 * times, routes=16_255 * times)
    if times == 1:
        evaluation.write(folder / "de_eval", records=19_999, images=200)
        evaluation.write(folder / "us_eval", country="US", records=19_999, images=20)
        simlingo.write(folder / "simlingo", routes=800, frames=125, images=2)
        counterfactual.write(folder / "counterfactual", scenes=87)
        psi.write(folder / "psi", videos=204, clips=1, frames=450)


def _table(first_row: int, name: str, points_m: np.ndarray) -> pa.Table:
    rows = np.arange(first_row, first_row + len(points_m))
    ids = pa.array([f"scene-{number:07d}" for number in range(rows[-1] // _FRAMES_PER_SCENE + 1)])
    pairs = pa.FixedSizeListArray.from_arrays(points_m.ravel(), 2).cast(pa.list_(pa.float64()))
    paths = pa.FixedSizeListArray.from_arrays(pairs, points_m.shape[1]).cast(pa.list_(pairs.type))
    return pa.table({"scene_id": ids.take(rows // _FRAMES_PER_SCENE), "frame": rows % _FRAMES_PER_SCENE, name: paths})


def _write_paths(folder: Path, rows: int, models: list[str]) -> None:
    """truth.parquet, and runs/MODEL.parquet in the same order: ten points at 4 Hz, in double precision."""
    mark_synthetic(folder)
    (folder / "runs").mkdir()
    rng, times_s, writers = np.random.default_rng(0), np.arange(1, 11) / 4, {}
    for start in range(0, rows, _BATCH_ROWS):
        count = min(_BATCH_ROWS, rows - start)
        along_m = rng.uniform(0, 20, (count, 1)) * times_s
        truth_m = np.stack([along_m, rng.normal(0, 0.005, (count, 1)) * along_m**2], axis=-1)
        for name in ("truth", *(f"runs/{model}" for model in models)):
            is_truth = name == "truth"
            points_m = truth_m if is_truth else truth_m + rng.normal(0, 0.5, truth_m.shape)
            table = _table(start, "future" if is_truth else "waypoints", points_m)
            if name not in writers:
                writers[name] = pq.ParquetWriter(folder / f"{name}.parquet", table.schema)
            writers[name].write_table(table)
    for writer in writers.values():
        writer.close()


def paths(folder: Path, times: int) -> None:
    _write_paths(folder, PATHS * times, ["model"])


def checkpoints(folder: Path, times: int) -> None:
    _write_paths(folder, CHECKPOINT_PATHS, [f"step{number:03d}" for number in range(CHECKPOINTS * times)])


if __name__ == "__main__":
    {"cards": cards, "paths": paths, "checkpoints": checkpoints}[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))
