"""Small builders of inputs, and a way to run the command line."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from drivehouse.cli import cli

PROJECT = Path(__file__).resolve().parents[1]
REAL = PROJECT.parent / "shared" / "real"
needs_real_files = pytest.mark.skipif(
    not REAL.is_dir(), reason="the real sample files belong to their publishers and are not part of the project"
)


def run(house, *arguments, stdin=None):
    """Run one command. The result has exit_code, stdout and stderr; a traceback fails the test."""
    command = [*map(str, arguments), "-w", str(house.store.root)]
    return CliRunner().invoke(cli, command, input=stdin, catch_exceptions=False)


def run_json(house, *arguments):
    result = run(house, *arguments, "--format", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def rows(house, query, parameters=None):
    return house.sql(query, parameters).to_dicts()


def value(house, query, parameters=None):
    return house.sql(query, parameters).row(0)[0]


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def write_json(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document), encoding="utf-8")
    return path


def line(speed_mps, points=24, rate_hz=4, y_m=0.0):
    """A straight future at constant speed, `y_m` to the left."""
    return [[speed_mps * step / rate_hz, y_m] for step in range(1, points + 1)]


def de_record(scene_id="a", timestamp_us=0, speed_mps=10.0, past_speed_mps=None, **changes):
    """A row of dataset.jsonl that drives straight ahead."""
    past_speed_mps = speed_mps if past_speed_mps is None else past_speed_mps
    return {
        "chunk_name": "chunk_1",
        "scene_id": scene_id,
        "timestamp_us": timestamp_us,
        "egomotion": [[past_speed_mps * step / 4, 0.0, 0.0] for step in range(-8, 1)],
        "ground_truth_waypoints": [[x, y, 0.0] for x, y in line(speed_mps)],
        "objective": "Drive straight",
        "difficulty": "easy",
    } | changes


def de_source(folder, records):
    return write_jsonl(folder / "dataset.jsonl", records).parent
