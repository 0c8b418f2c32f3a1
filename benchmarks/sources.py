"""Writes the benchmarks' synthetic sources: `sources.py FOLDER TIMES`, at TIMES the cards' sizes."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from drivehouse.ingest.synthetic import counterfactual, dreamer, evaluation, psi, simlingo

_BATCH_ROWS = 65_536


def write_predictions(folder: Path) -> None:
    """One noisy ten-point path per candidate, y left, made from the source and not from a warehouse."""
    rng = np.random.default_rng(0)
    with np.load(folder / "dreamer" / "lane_change_v2.npz") as source:
        names, route, frame, side, truth = (
            source[name] for name in ("route_names", "route_id", "frame", "side", "waypoints")
        )
    names = pa.array(names)
    schema = pa.schema(
        {
            "scene_id": pa.string(),
            "frame": pa.int64(),
            "variant": pa.string(),
            "waypoints": pa.list_(pa.list_(pa.float32(), 2), 10),
        }
    )
    with pq.ParquetWriter(folder / "predictions.parquet", schema, use_dictionary=["scene_id", "variant"]) as writer:
        for start in range(0, len(frame), _BATCH_ROWS):
            rows = slice(start, start + _BATCH_ROWS)
            points = (truth[rows] * (1, -1) + rng.normal(0, 0.5, truth[rows].shape)).astype(np.float32)
            waypoints = pa.FixedSizeListArray.from_arrays(pa.FixedSizeListArray.from_arrays(points.ravel(), 2), 10)
            columns = [names.take(route[rows]), frame[rows], np.array(["left", "right"])[side[rows]], waypoints]
            writer.write_table(pa.table(columns, schema=schema))


def write_sources(folder: Path, times: int) -> None:
    dreamer.write(folder / "dreamer", frames=2_061_176 * times, candidates=1_197_005 * times, routes=16_255 * times)
    write_predictions(folder)
    if times == 1:
        evaluation.write(folder / "de_eval", records=19_999, images=200)
        evaluation.write(folder / "us_eval", country="US", records=19_999, images=20)
        simlingo.write(folder / "simlingo", routes=800, frames=125, images=2)
        counterfactual.write(folder / "counterfactual", scenes=87)
        psi.write(folder / "psi", videos=204, clips=1, frames=450)


if __name__ == "__main__":
    write_sources(Path(sys.argv[1]), int(sys.argv[2]))
