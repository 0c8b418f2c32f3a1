"""The manual's examples run as they are, each page on its own copy of the demo."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import schema_page
from support import PROJECT, run

from drivehouse.cli import cli
from drivehouse.queries.checks import sql_checks

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
# CI runs the installs and the suite itself, and the dashboard's own tests start its server.
RUN_ELSEWHERE = re.compile(r"^(pip |uv |drivehouse dashboard).*", re.MULTILINE)
# Their many commands stand alone, one to a line, so the plain ones can spare the start of a process.
LINE_BY_LINE = ("README.md", "metrics.md", "models.md")
DOWNLOADS = {
    "counterfactual": "PhysicalAI-AV-Counterfactual",
    "de_eval": "PhysicalAI-DE-Evaluation",
    "psi": "PSI2.0",
    "dreamer": "dreamer_lc_v2",
    "simlingo": "simlingo",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def script(page):
    return RUN_ELSEWHERE.sub("", "".join(blocks(page, "sh"))).strip()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if script(page) or blocks(page, "python")], ids=lambda p: p.name
)
def test_commands_and_python(page, own_demo, tmp_path, monkeypatch):
    work = tmp_path / "work"
    for name, download in DOWNLOADS.items():
        shutil.copytree(own_demo.store.root / "demo-sources" / name, work / "downloads" / download)
    shutil.copytree(own_demo.store.root / "demo-sources" / "experiment", work, dirs_exist_ok=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {
        "DRIVEHOUSE_DIR": str(own_demo.store.root),
        "PATH": path,
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hf"),
    }
    monkeypatch.chdir(work)
    pieces = script(page).replace("\\\n", "").splitlines() if page.name in LINE_BY_LINE else [script(page)]
    for command in (
        *(["bash", "-euxo", "pipefail", "-c", piece] for piece in pieces),
        [sys.executable, "-c", "".join(blocks(page, "python"))],
    ):
        if len(pieces) > 1 and re.fullmatch(r'drivehouse ([\w ,./=-]|"[^"$`]*")*', command[-1]):
            result = run(own_demo, *shlex.split(command[-1])[1:])
            assert result.exit_code == 0, (command[-1], result.stderr)
            continue
        done = subprocess.run(
            command, cwd=work, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "recipe", [recipe for page in PAGES for recipe in blocks(page, "sql")], ids=lambda sql: sql[:30]
)
def test_recipes_give_rows(demo, recipe):
    assert demo.sql(recipe).height > 0


def test_the_schema_page_is_current():
    assert schema_page.PAGE.read_text(encoding="utf-8") == schema_page.render(), "run tests/schema_page.py"


@pytest.mark.parametrize("name", cli.commands)
def test_every_command_is_documented_and_has_an_example(house, name):
    assert any(f"drivehouse {name}" in page.read_text(encoding="utf-8") for page in PAGES)
    assert f"drivehouse {name}" in run(house, name, "--help").stdout


def test_every_check_is_documented_with_its_level():
    text = (PROJECT / "docs" / "datasets.md").read_text(encoding="utf-8")
    for check in sql_checks():
        assert re.search(rf"\| `{check.name}` \|.*\| `{check.level}` \|", text), check.name


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page.name, anchor)
