"""Argoverse 2 at scale, on synthetic scenarios of a real one's size: `drives.py FOLDER --av2-python PYTHON`.

PYTHON is an interpreter that has the av2 package, whose own loaders are the baseline.
"""

import argparse
import json
import shutil
import sys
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Where the sources are written, and kept for the next run.")
    parser.add_argument("--av2-python", required=True)
    parser.add_argument("--scenarios", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(HEADER)
    print(ingest(options.folder, options.scenarios, options.av2_python, options.repeats).row(), flush=True)


PROGRAMS = {program.__name__: program for program in (write, av2_loaders)}

if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1] in PROGRAMS:
        PROGRAMS[sys.argv[1]](*sys.argv[2:])
    else:
        main()
