"""The real server, and a real browser."""

import http.client
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from support import value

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
    expect.set_options(timeout=30_000)
    with sync_playwright() as driver:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield driver.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def page(chromium):
    with chromium.new_page(viewport={"width": 1500, "height": 1100}) as page:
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
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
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


def test_the_sidebar_names_the_filter_after_a_menu_click(port, page):
    page.goto(f"http://127.0.0.1:{port}/trajectories?dataset=us_eval&difficulty=hard&where=speed>1&search=e")
    sidebar = page.get_by_test_id("stSidebar")
    expect(sidebar.get_by_role("textbox", name="Where")).to_have_value("speed>1")
    for title, last in [
        ("Models", "How to read this"),
        ("Export", "Rows by split"),
        ("Trajectories", "Where they end"),
    ]:
        page.get_by_role("link", name=title).first.click()
        expect(page.get_by_text(last)).to_be_visible()
        expect(page.locator('[data-stale="true"]')).to_have_count(0)
        expect(sidebar.get_by_role("combobox", name="Dataset")).to_have_value("us_eval")
        expect(sidebar.get_by_role("combobox", name="Difficulty")).to_have_value("hard")
        expect(sidebar.get_by_role("textbox", name="Where")).to_have_value("speed>1")
        expect(sidebar.get_by_role("textbox", name="Objective contains")).to_have_value("e")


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

    page.goto(f"{home}/hazards")
    page.locator('path[aria-roledescription="bar"][aria-label*="category: animal"]').first.click()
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
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()

    page.get_by_role("link", name="SQL").first.click()
    page.get_by_role("textbox", name="Query").fill("SELECT '=1+1' AS formula, 6 * 7 AS answer")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("1 row", exact=True)).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV", exact=True).click()
    assert Path(download.value.path()).read_text() == "formula,answer\n'=1+1,42\n"
    assert [url for url in requested if not url.startswith((home, "data:", "blob:"))] == []
