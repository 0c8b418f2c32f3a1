"""The real server, and a real browser."""

import http.client
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from support import run, value

from drivehouse.dashboards.launch import serve
from drivehouse.queries.errors import DrivehouseError

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
LOOSE_CONFIG = """
[server]
address = "0.0.0.0"
allowedHosts = ["*"]
enableCORS = false
baseUrlPath = "elsewhere"
[browser]
gatherUsageStats = true
"""


def is_listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@contextmanager
def dashboard(house, folder):
    """Started by a user with a loose Streamlit config, in a folder with a polars.py of their own."""
    (folder / ".streamlit").mkdir()
    (folder / ".streamlit" / "config.toml").write_text(LOOSE_CONFIG)
    for name in ("polars", "streamlit", "queries"):
        (folder / f"{name}.py").write_text("raise SystemExit('shadowed')")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-P", "-c", "from drivehouse.cli import main; main()", "dashboard", "--no-browser"]
    command += ["--port", str(port), "-w", str(house.store.root)]
    environment = os.environ | {"HOME": str(folder), "STREAMLIT_SERVER_ADDRESS": "0.0.0.0"}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert f"http://127.0.0.1:{port}" in process.stdout.readline()
            yield process, port
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def port(demo, tmp_path_factory):
    with dashboard(demo, tmp_path_factory.mktemp("home")) as (_, port):
        yield port


@pytest.fixture(scope="module")
def chromium():
    if not CHROMIUM:
        pytest.skip("no Chromium on PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as driver:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=quiet)
        yield browser.new_context(viewport={"width": 1280, "height": 1100}, reduced_motion="reduce")


@pytest.fixture
def page(chromium):
    with chromium.new_page() as page:
        yield page


def websocket_status(port, host, origin):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
    handshake = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    handshake |= {"Sec-WebSocket-Key": "A" * 22 + "==", "Host": f"{host}:{port}", "Origin": f"http://{origin}:{port}"}
    connection.request("GET", "/_stcore/stream", headers=handshake)
    return connection.getresponse().status


def test_only_its_own_host_and_origin_may_connect(port):
    assert websocket_status(port, "localhost", "localhost") == 101
    assert websocket_status(port, "rebound.invalid", "rebound.invalid") == 403
    assert websocket_status(port, "localhost", "foreign.invalid") == 403


@pytest.mark.skipif(sys.platform != "linux", reason="reads the kernel's table of sockets")
def test_listens_on_loopback_only(port):
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    assert re.findall(rf": (\w+):{port:04X} \w+:0000 0A", tables) == ["0100007F"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_signal_leaves_no_server_behind(house, tmp_path, name):
    with dashboard(house, tmp_path) as (process, port):
        process.send_signal(getattr(signal, name))
        assert process.wait(10) == (-9 if name == "SIGKILL" else 0)
        deadline = time.monotonic() + 5
        while is_listening(port) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not is_listening(port)


def test_a_taken_port_is_refused(house):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(DrivehouseError, match="--port"):
        serve(house.store, taken.getsockname()[1], open_browser=False)


def parameters(page):
    return {name: ", ".join(values) for name, values in parse_qs(urlsplit(page.url).query).items()}


def settled(page, text):
    expect(page.get_by_text(text).first).to_be_visible()
    expect(page.locator('[data-test-script-state="notRunning"]')).to_be_attached()
    expect(page.locator('[data-stale="true"]')).to_have_count(0)


def by_menu(page, title, text):
    page.locator(".st-key-menu").get_by_role("link", name=title).click()
    settled(page, text)


def test_a_view_is_its_url(port, page):
    page.goto(f"http://127.0.0.1:{port}/hazards")
    expect(page).to_have_url(re.compile("dataset=counterfactual"))
    by_menu(page, "Trajectories", "Where they end")
    expect(page).to_have_url(re.compile("dataset=de_eval"))
    page.get_by_role("textbox", name="Objective contains").fill("turn")
    page.keyboard.press("Enter")
    settled(page, "Keep these frames as a tag")

    by_menu(page, "Export", "Rows by split")
    expect(page.get_by_role("textbox", name="Objective contains")).to_have_value("turn")
    for field, text in ((page.get_by_label("Seed"), "7"), (page.get_by_role("textbox", name="Where"), "is_held_out")):
        field.fill(text)
        field.press("Enter")
        expect(page.get_by_test_id("stCode").first).to_contain_text(text if len(text) > 1 else "--seed 7")
    by_menu(page, "Trajectories", "Where they end")
    assert parameters(page) == {"dataset": "de_eval", "search": "turn"}

    by_menu(page, "SQL", "One SELECT")
    page.get_by_role("textbox", name="Query").fill("SELECT 'not run yet'")
    by_menu(page, "Export", "Rows by split")
    assert parameters(page) == {"dataset": "de_eval", "search": "turn", "seed": "7", "where": "is_held_out"}
    page.go_back()
    expect(page.get_by_role("textbox", name="Query")).to_have_value("SELECT 'not run yet'")
    page.evaluate("history.go(-7)")  # One step for each change above, and none for a default.
    settled(page, "accepted edits")
    assert parameters(page) == {"dataset": "counterfactual"}


def test_a_frame_shows_the_comparison_that_it_was_opened_from_in_colours_of_their_own(demo, port, page):
    a, b = "constant_turn_rate", "synthetic_planner"
    page.goto(f"http://127.0.0.1:{port}/models?dataset=de_eval&tab=A+against+B&a={a}&b={b}&horizon=3")
    settled(page, "Click a row to open its frame")
    page.locator(".dvn-scroller").click(position={"x": 150, "y": 50}, delay=100)
    settled(page, "Errors at 3 s")
    worst = demo.compare(a, b, "de_eval", horizon=3).sections["regressions"][0]
    assert (parameters(page)["scene"], parameters(page)["show"]) == (worst["scene_id"], f"{a}, {b}")
    expect(page.get_by_test_id("glide-cell-2-0").first).to_contain_text(str(worst["value_a"])[:5])
    expect(page.locator(".role-legend-label")).to_have_text(["past", "future", a, b])
    lines = page.locator('path[aria-roledescription="line mark"]')
    assert len(set(lines.evaluate_all("all => all.map(line => line.getAttribute('stroke'))"))) == 4
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.querySelector('svg.marks').getBoundingClientRect().right <= 390")


def test_a_download_is_the_commands_even_without_enter(demo, port, page, tmp_path):
    page.goto(f"http://127.0.0.1:{port}/export?dataset=counterfactual&table=hazards")
    settled(page, "Rows by split")
    page.get_by_role("textbox", name="Where").fill("speed > 10")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").first.click()
    saved = json.loads(zipfile.ZipFile(download.value.path()).read("manifest.json"))
    words = shlex.split(page.get_by_test_id("stCode").first.inner_text())
    assert words[-2:] == ["-w", str(demo.store.root)]
    assert run(demo, "export", tmp_path / "out", *words[3:-2]).exit_code == 0
    fast = value(demo, "SELECT count(*) FROM hazards JOIN samples USING (dataset, scene_id, frame) WHERE speed > 10")
    assert saved["rows"] == json.loads((tmp_path / "out" / "manifest.json").read_text())["rows"] == fast


def test_whiskers_run_through_the_middle_of_their_bars(port, page):
    page.goto(f"http://127.0.0.1:{port}/models?tab=Slices&by=difficulty")
    bars = page.locator('path[aria-roledescription="bar"]')
    whiskers = page.locator('line[aria-roledescription="rule mark"][stroke="#222"]')
    expect(whiskers.first).to_be_attached()
    middles = "marks => marks.map(mark => mark.getBoundingClientRect()).map(box => box.y + box.height / 2)"
    assert sorted(whiskers.evaluate_all(middles)) == pytest.approx(sorted(bars.evaluate_all(middles)), abs=1)


def test_from_a_chart_to_a_frame_and_a_query(demo, port, page):
    home, requested = f"http://127.0.0.1:{port}", []
    page.on("request", lambda request: requested.append(request.url))

    page.goto(f"{home}/hazards?dataset=counterfactual")
    page.get_by_test_id("stVegaLiteChart").first.locator('path[aria-label*="category: animal"]').click()
    animals = value(demo, "SELECT count(*) FROM samples WHERE hazard_category = 'animal'")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_text(re.compile(f"^{animals} rows?$"))).to_be_visible()
    expect(dialog.get_by_test_id("data-grid-canvas")).to_be_visible()
    expect(page.locator('button[aria-label="Download as CSV"]').first).to_have_css("display", "none")
    dialog.locator(".dvn-scroller").click(position={"x": 120, "y": 50}, delay=100)

    expect(page.get_by_role("heading", name="Frame", exact=True)).to_be_visible()
    scene, hazard = demo.sql("SELECT scene_id, hazard FROM samples WHERE hazard_category = 'animal' ORDER BY ALL").row(
        0
    )
    expect(page.get_by_test_id("stText").filter(has_text=hazard)).to_be_visible()
    assert parse_qs(urlsplit(page.url).query)["scene"] == [scene]
    expect(page.locator('path[aria-roledescription="line mark"]').first).to_be_attached()

    page.go_back()
    expect(dialog.get_by_text("category: animal")).to_be_visible()
    with page.expect_download() as download:
        dialog.get_by_role("button", name="CSV").last.click()
    assert download.value.suggested_filename == "by_category_frames.csv"
    dialog.get_by_role("button", name="Close").click()
    expect(dialog).to_be_hidden()

    by_menu(page, "SQL", "One SELECT")
    page.get_by_role("textbox", name="Query").fill("SELECT '=1+1' AS formula, 6 * 7 AS answer")
    page.keyboard.press("ControlOrMeta+Enter")
    expect(page.get_by_text("1 row", exact=True)).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV", exact=True).click()
    assert Path(download.value.path()).read_text() == "formula,answer\n'=1+1,42\n"
    assert [url for url in requested if not url.startswith((home, "data:", "blob:"))] == []
