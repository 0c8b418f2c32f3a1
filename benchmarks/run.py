"""Runs every benchmark beside its baseline, on synthetic sources, and prints a Markdown table."""

import argparse
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import HEADER, HERE, Result, alternate, drivehouse, program, require_same, run

CANDIDATES = "SELECT count(*), sum(path.y[-1]::DOUBLE) FROM candidates"


class Bench:
    def __init__(self, folder, repeats):
        self.folder, self.repeats = folder, repeats

    def once(self, name, make):
        """The folder `name`, made by `make` unless an earlier run finished it."""
        if not (self.folder / f"{name}.done").exists():
            print(f"Preparing {name}", file=sys.stderr)
            shutil.rmtree(self.folder / name, ignore_errors=True)
            make(self.folder / name)
            (self.folder / f"{name}.done").touch()
        return self.folder / name

    def fresh(self, name):
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def sources(self, times=1):
        return self.once(f"sources-{times}x", lambda folder: run(sys.executable, HERE / "sources.py", folder, times))

    def warehouse(self, times=1):
        """All sources of that size, and one model on dreamer."""

        def make(lake):
            drivehouse(lake, "ingest", self.sources(times))
            predictions = self.sources(times) / "predictions.parquet"
            drivehouse(lake, "submit", predictions, "--model", "synthetic", "--dataset", "dreamer", "--rate", 4)

        return self.once(f"lake-{times}x", make)

    def ingest(self, source):
        return drivehouse(self.fresh("ingested"), "ingest", source)

    def ingested(self, query):
        return list(drivehouse(self.folder / "ingested", "sql", query, "--format", "json").answer[0].values())

    def leaderboard(self, times=1, **options):
        return drivehouse(self.warehouse(times), "leaderboard", "--dataset", "dreamer", "--format", "json", **options)

    def export(self, times=1):
        options = ("--dataset", "dreamer", "--table", "candidates", "--split", "source", "--format", "json")
        return drivehouse(self.warehouse(times), "export", self.fresh("exported"), *options)


def ingest_dreamer(bench):
    source = bench.sources() / "dreamer"
    pairs = alternate(partial(bench.ingest, source), partial(program, "load_dreamer", source), bench.repeats)
    require_same("dreamer", bench.ingested(CANDIDATES), program("load_dreamer", source, "answer").answer)
    yield Result("Ingest dreamer", pairs, 3, max_peak_mb=1000)


def ingest_de(bench):
    source = bench.sources() / "de_eval"
    pairs = alternate(partial(bench.ingest, source), partial(program, "load_de", source), bench.repeats)
    require_same("DE", bench.ingested("SELECT count(*), sum(future.x[-1]) FROM trajectories"), pairs[0][1].answer)
    yield Result("Ingest DE", pairs, 1.5)


def ingest_simlingo(bench):
    source = bench.sources() / "simlingo"
    pairs = alternate(partial(bench.ingest, source), partial(program, "parse_simlingo", source), bench.repeats)
    require_same("SimLingo", bench.ingested("SELECT count(*), sum(speed) FROM frames"), pairs[0][1].answer)
    yield Result("Ingest SimLingo", pairs, 1)


def leaderboard(bench):
    helpers = ("universal-pathlib", "fsspec", "pathlib-abc")  # All that its metrics import; the rest is gigabytes.
    install = ("uv", "pip", "install", "--python", sys.executable, "--no-deps", "av2>=0.3,<0.4", *helpers, "--target")
    av2 = bench.once("av2", partial(run, *install))
    pairs = alternate(bench.leaderboard, partial(program, "score_with_av2", bench.sources(), av2), bench.repeats)
    ours, theirs = pairs[0]
    require_same("leaderboard", [row[name] for row in ours.answer for name in ("ade", "fde")], theirs.answer)
    yield Result("`leaderboard`", pairs, 0.2)


def classes(bench):
    ours = partial(program, "classify_with_sql", bench.warehouse())
    pairs = alternate(ours, partial(program, "classify_with_numpy", bench.sources() / "dreamer"), bench.repeats)
    require_same("classes", pairs[0][0].answer, pairs[0][1].answer)
    yield Result("`lane_change_classes()`", pairs, 1.5)


def start_up(bench):
    ours = partial(drivehouse, bench.warehouse(), "sql", "select 1")
    yield Result(
        '`sql "select 1"`', alternate(ours, partial(run, sys.executable, "-c", "import duckdb"), 3 * bench.repeats), 3
    )


def dashboard(bench):
    def add_models(lake):
        shutil.copytree(bench.warehouse(), lake)
        program("submit_demo_models", lake, bench.fresh("models"))

    demo = bench.once("demo", lambda lake: drivehouse(lake, "demo", "--no-dashboard"))
    full = bench.once("lake-with-models", add_models)
    for page in program("dashboard_pages").answer:
        on_full, on_demo = (partial(program, "first_view", lake, page, demo) for lake in (full, demo))
        yield Result(f"Dashboard: {page}", alternate(on_full, on_demo, bench.repeats), 3)


def ten_times(bench):
    repeats = bench.repeats
    large, small = (partial(bench.ingest, bench.sources(times) / "dreamer") for times in (10, 1))
    pairs = alternate(large, small, repeats)
    large()
    require_same("ingest at 10x", bench.ingested(CANDIDATES)[:1], [11_970_050])
    yield Result("Ingest at 10x", pairs, 12, max_peak_ratio=2)

    pairs = alternate(partial(bench.leaderboard, 10, data_limit_bytes=4 * 10**9), bench.leaderboard, repeats)
    require_same(
        "leaderboard at 10x", [sum(row["frames"] * row["coverage"] for row in pairs[0][0].answer)], [11_970_050]
    )
    yield Result("`leaderboard` at 10x", pairs, 12, max_peak_mb=4000)

    pairs = alternate(partial(bench.export, 10), bench.export, repeats)
    require_same("export at 10x", [sum(row["rows"] for row in pairs[0][0].answer)], [11_970_050])
    yield Result("`export` at 10x", pairs, 12, max_peak_ratio=2)


BENCHMARKS = {
    each.__name__: each
    for each in (ingest_dreamer, ingest_de, ingest_simlingo, leaderboard, classes, start_up, dashboard, ten_times)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the sources here, for the next run to reuse")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark named {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).resolve() / "drivehouse-benchmarks"
        folder.mkdir(parents=True, exist_ok=True)
        print(HEADER)
        for name in options.names or BENCHMARKS:
            for result in BENCHMARKS[name](Bench(folder, options.repeats)):
                print(result.row(), flush=True)


if __name__ == "__main__":
    main()
