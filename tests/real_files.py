"""Cases from the real sample files, with answers that their publishers' own code gave."""

import json

import numpy as np
import polars as pl
from support import REAL

LIGHTEMMA = REAL / "lightemma"


def read_jsonl(path):
    return [json.loads(text) for text in path.read_text().splitlines()]


def av2_scenario():
    """The focal track's future, and six modes that keep shares of its velocity: 10 Hz, from its place at step 49."""
    rows = pl.read_parquet(next((REAL / "av2").rglob("scenario_*.parquet")))
    focal = rows.filter(pl.col("track_id") == pl.col("focal_track_id")).sort("timestep")
    cos, sin = np.cos(focal["heading"][49]), np.sin(focal["heading"][49])
    to_own_axes = np.array([[cos, -sin], [sin, cos]])
    positions_m = focal.select("position_x", "position_y").to_numpy()
    kept_m = np.outer(np.arange(1, 61) / 10, focal.select("velocity_x", "velocity_y").row(49)) @ to_own_axes
    return {
        "scene_id": focal["scenario_id"][0],
        "future": ((positions_m[50:] - positions_m[49]) @ to_own_axes).tolist(),
        "waypoints": [(share * kept_m).tolist() for share in (1, 0.75, 1.25, 0.5, 0.25, 0)],
        "probabilities": [0.4, 0.2, 0.15, 0.1, 0.1, 0.05],
    }
