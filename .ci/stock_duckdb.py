"""Opens the demo's catalog.duckdb with DuckDB alone, and uses every view and the ade macro."""

import importlib.util
import sys

import duckdb

assert importlib.util.find_spec("drivehouse") is None
catalog = duckdb.connect(sys.argv[1], read_only=True)
# The prediction passes (1, 0) and (2, 0), which is 3 m and 5 m from the truth.
ade = "SELECT ade({t: [4.0], x: [4.0], y: [0.0]}, {t: [1.0, 2.0], x: [1.0, 2.0], y: [3.0, 5.0]})"
assert catalog.execute(ade).fetchall() == [(4.0,)]
views = [name for (name,) in catalog.execute("SHOW TABLES").fetchall()]
for relation in [*views, "lane_change_classes()", "psi_windows()", "events()", "scores(horizon := 1)"]:
    rows = catalog.execute(f"FROM {relation} LIMIT 100").fetchall()
    assert rows or relation in ("rejects", "annotations", "hazard_corrections"), relation
print(f"ok: DuckDB {duckdb.__version__} read {len(views)} views")
