"""Argoverse 2 at scale, on synthetic scenarios of a real one's size: `drives.py FOLDER --av2-python PYTHON`.

PYTHON is an interpreter that has the av2 package, whose own loaders are the baseline for ingest. For the safety
metrics, a whole `submit`, which scores two baselines too, is set against a bare Shapely loop over one model's frames.
"""

import argparse
import json
import shutil
import sys
import time
from pathlib import Path

from measure import HEADER, Result, alternate, drivehouse, require_same, run

_OTHERS = 56  # With these, a scenario has 58 tracks and 2,460 rows.


def write(folder, scenarios):
    from drivehouse.ingest.synthetic.drives import write_scenarios

    write_scenarios(Path(folder), scenarios=int(scenarios), others=_OTHERS, splits=("val",))


def av2_loaders(folder):
    from av2.datasets.motion_forecasting.scenario_serialization import load_argoverse_scenario_parquet
    from av2.map.map_api import ArgoverseStaticMap

    tracks = lanes = 0
    for file in Path(folder).glob("*/*/scenario_*.parquet"):
        tracks += len(load_argoverse_scenario_parquet(file).tracks)
        lanes += len(ArgoverseStaticMap.from_json(next(file.parent.glob("*.json"))).vector_lane_segments)
    print(json.dumps({"answer": [tracks, lanes]}))


def write_model(lake, file):
    """Each frame's future, stretched and drifting aside."""
    import numpy as np
    import polars as pl

    import drivehouse

    frames = drivehouse.open(lake).sql("SELECT scene_id, future.x, future.y FROM trajectories ORDER BY scene_id")
    x_m, y_m = (frames[axis].list.to_array(60).to_numpy() for axis in "xy")
    rng, shape = np.random.default_rng(0), (len(frames), 1)
    x_m, y_m = x_m * rng.normal(1, 0.1, shape), y_m + x_m * rng.normal(0, 0.04, shape)
    pl.DataFrame({"scene_id": frames["scene_id"], "x": x_m, "y": y_m}).write_parquet(file)


def shapely_loop(lake):
    """Vectorised within each frame. Reading the frames is not timed."""
    import numpy as np
    import shapely

    import drivehouse

    def boxes(centres, facings, length_m, width_m):
        corners = np.multiply.outer(length_m, [0.5, 0.5, -0.5, -0.5]) + np.multiply.outer(
            width_m, [0.5j, -0.5j, -0.5j, 0.5j]
        )
        corners = centres[:, None] + facings[:, None] * corners
        return shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))

    def offences(frame, path, others, steps, road):
        facing = (frame["qw"] + 1j * frame["qz"]) ** 2
        turned_at = origin = complex(frame["x"], frame["y"])
        places, facings = origin + facing * (np.array(path["x"]) + 1j * np.array(path["y"])), []
        for place in places.tolist():
            if abs(place - turned_at) >= 0.3:
                facing, turned_at = (place - turned_at) / abs(place - turned_at), place
            facings.append(facing)
        own = boxes(places, np.array(facings), frame["length"], frame["width"])
        return shapely.intersects(own[steps], others).any(), not shapely.intersects_xy(
            road, places.real, places.imag
        ).all()

    house, seconds, found = drivehouse.open(lake), 0, []
    for ids in house.sql("SELECT scene_id FROM scenes").iter_slices(1000):
        chosen = "WHERE scene_id IN (SELECT unnest(?))", [ids["scene_id"].to_list()]

        def read(relation, condition="true", chosen=chosen):
            return house.sql(f"FROM {relation} {chosen[0]} AND {condition}", chosen[1])

        key = "USING (dataset, scene_id, frame)"
        frames = read(f"origins JOIN trajectories {key} JOIN predictions {key}").to_dicts()
        tracks = read("tracks").drop("z").explode("t", "x", "y", "heading").partition_by("scene_id", as_dict=True)
        areas = read("map_elements", "kind = 'drivable_area'").rows_by_key("scene_id", named=True)
        start = time.perf_counter()
        for frame in frames:
            seen = tracks[frame["scene_id"],]
            t, x, y, heading, length, width = (
                seen[name].to_numpy() for name in ("t", "x", "y", "heading", "length", "width")
            )
            kept = (t > 4.95) & (seen["agent"] != frame["subject"]).to_numpy()
            others = boxes((x + 1j * y)[kept], np.exp(1j * heading[kept]), length[kept], width[kept])
            steps = np.rint(t[kept] * 10).astype(int) - 50
            outlines = [shapely.Polygon(np.transpose([area["x"], area["y"]])) for area in areas[frame["scene_id"]]]
            road = shapely.union_all(outlines).buffer(0.01)
            predicted, recorded = (offences(frame, frame[name], others, steps, road) for name in ("path", "future"))
            found.append(np.array(predicted) & ~np.array(recorded))
        seconds += time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "answer": np.sum(found, axis=0).tolist()}))


def source_of(folder, scenarios):
    source = folder / f"scenarios-{scenarios}"
    if not (source / "complete").exists():
        run(sys.executable, __file__, "write", source, scenarios)
        (source / "complete").touch()
    return source


def ingest(folder, scenarios, av2_python, repeats):
    source, lake = source_of(folder, scenarios), folder / "drives-lake"

    def ours():
        shutil.rmtree(lake, ignore_errors=True)
        return drivehouse(lake, "ingest", source)

    pairs = alternate(ours, lambda: run(av2_python, __file__, "av2_loaders", source), repeats)
    counts = "SELECT (SELECT count(*) FROM tracks) AS tracks, count(*) AS lanes FROM map_elements WHERE kind = 'lane'"
    (found,) = drivehouse(lake, "sql", counts, "--format", "json").answer
    require_same("ingest", list(found.values()), pairs[0][1].answer)
    return Result(f"Ingest {scenarios:,} scenarios with maps", pairs, max_ratio=0.3, max_peak_mb=1500)


def safety(folder, frames, repeats):
    clean, lake, model = folder / "safety-clean", folder / "safety-lake", folder / "safety.parquet"
    shutil.rmtree(clean, ignore_errors=True)
    loading = drivehouse(clean, "ingest", source_of(folder, frames))
    print(f"| Ingest {frames:,} scenarios with maps | {loading.seconds:.2f} s | | | {loading.peak_mb:,.0f} MB | | | |")
    run(sys.executable, __file__, "write_model", clean, model)

    def ours():
        shutil.rmtree(lake, ignore_errors=True)
        shutil.copytree(clean, lake)
        return drivehouse(lake, "submit", model, "--dataset", "av2_forecasting", "--rate", 10)

    pairs = alternate(ours, lambda: run(sys.executable, __file__, "shapely_loop", lake), repeats)
    counts = "SELECT sum(collision_rate) AS a, sum(off_road_rate) AS b FROM safety_scores WHERE model = 'safety'"
    (found,) = drivehouse(lake, "sql", counts, "--format", "json").answer
    require_same("safety", list(found.values()), pairs[0][1].answer)
    return Result(f"Both safety metrics, {frames:,} frames", pairs, max_ratio=0.2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Where the sources are written, and kept for the next run.")
    parser.add_argument("--av2-python", help="Without it, ingest is not compared.")
    parser.add_argument("--frames", type=int, default=25_000)
    parser.add_argument("--scenarios", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(HEADER)
    if options.av2_python:
        print(ingest(options.folder, options.scenarios, options.av2_python, options.repeats).row(), flush=True)
    print(safety(options.folder, options.frames, options.repeats).row())


PROGRAMS = {program.__name__: program for program in (write, av2_loaders, write_model, shapely_loop)}

if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in PROGRAMS:
        PROGRAMS[sys.argv[1]](*sys.argv[2:])
    else:
        main()
