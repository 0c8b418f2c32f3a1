"""Tries an installed drivehouse as a new user would: the demo, a query, an export and the dashboard's first page."""

import importlib.util
import json
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import pyarrow.parquet as pq
from streamlit.testing.v1 import AppTest

import drivehouse


def command(*arguments: str) -> str:
    return subprocess.run(["drivehouse", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def dashboard_answers() -> bool:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with subprocess.Popen(["drivehouse", "dashboard", "--port", str(port), "--no-browser"]) as server:
        try:
            for _ in range(120):
                time.sleep(0.5)
                try:
                    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                    return bool(direct.open(f"http://127.0.0.1:{port}/", timeout=10).status == 200)
                except OSError:
                    continue
            return False
        finally:
            server.terminate()


assert importlib.util.find_spec("pytest") is None
assert "synthetic_planner" in command("demo", "--no-dashboard", "--scale", "0.1")
counted = command("sql", "SELECT count(*) AS n FROM samples WHERE dataset = 'de_eval'", "--format", "json")
assert json.loads(counted) == [{"n": 120}]
with tempfile.TemporaryDirectory() as folder:
    command("export", f"{folder}/out", "--dataset", "de_eval")
    assert pq.read_table(Path(folder) / "out" / "data").num_rows == 120
lengths = drivehouse.open().scan("trajectories").select(drivehouse.udf.path_length("future")).collect()
assert lengths["path_length"].max() > 10
assert dashboard_answers()
# The server's answer is only the browser's shell, so draw the page too.
script = "import os; from drivehouse.dashboards.app import show_app; show_app(os.environ['DRIVEHOUSE_DIR'])"
first_page = AppTest.from_string(script, default_timeout=120).run()
assert not first_page.exception, first_page.exception
assert any("de_eval" in element.value for element in first_page.text), first_page
