import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))  # For page_runner, which the benchmarks use too.


@pytest.fixture(autouse=True)
def _keep_main_module(monkeypatch):
    """AppTest leaves its script as __main__, which any process spawned by a later test would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
