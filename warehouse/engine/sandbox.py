"""Runs SQL from the browser, which may read one snapshot and do nothing else.

The text is bound to `FROM query(?)`, which takes one SELECT and refuses a COPY inside it, and it may call only
known table functions. The connection is locked to the snapshot's data files. It lives in a child process, since
some queries ignore DuckDB's own limits.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pyarrow as pa

from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.engine.sandbox_child import OUT_OF_MEMORY, REFUSED, Limits
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.snapshot import Snapshot

__all__ = ["LIMITS", "Answer", "Limits", "OverLimitError", "matching_frames", "matching_rows", "run_query"]

LIMITS = Limits()
_CHILDREN = threading.BoundedSemaphore(2)  # So that many open tabs cannot multiply the memory cap.
_ELSEWHERE = "Narrow it, or run it with `drivehouse sql`, which has no limits."


class OverLimitError(DrivehouseError):
    """The query ran out of time or memory, and would most likely do so again."""


@dataclass(frozen=True)
class Answer:
    table: pa.Table
    is_cut_short: bool  # There were more rows than the limits let through.


def run_query(store: Store, snapshot: Snapshot, sql: str, limits: Limits = LIMITS) -> Answer:
    return _ask(store, snapshot, {"sql": sql}, limits)


def matching_frames(
    store: Store, snapshot: Snapshot, datasets: Sequence[str], condition: str, limits: Limits = LIMITS
) -> pa.Table:
    """The frames whose row of samples meets `condition`: dataset, scene_id and a list of frames, never only some.

    Trusted SQL joins these keys, so that the condition itself runs nowhere but in the sandbox.
    """
    scenes = sum(snapshot.dataset(name).rows("scenes") for name in datasets)
    answer = _ask(store, snapshot, {"condition": condition, "datasets": list(datasets)}, replace(limits, rows=scenes))
    if answer.is_cut_short:
        raise DrivehouseError("The filter keeps too many frames for the dashboard. Use --where on the command line.")
    return answer.table


def matching_rows(
    store: Store,
    snapshot: Snapshot,
    datasets: Sequence[str],
    table: str,
    key: str,
    condition: str,
    limits: Limits = LIMITS,
) -> pa.Table:
    """The rows of `table` that `export --where` would keep: scene_id and a list of their keys, never only some.

    `table` and the expression `key` must be the program's own.
    """
    question: dict[str, object] = {"condition": condition, "datasets": list(datasets), "table": table, "key": key}
    scenes = sum(snapshot.dataset(name).rows("scenes") for name in datasets)
    answer = _ask(store, snapshot, question, replace(limits, rows=scenes))
    if answer.is_cut_short:
        raise DrivehouseError("The filter keeps too many rows for the dashboard. Use --where on the command line.")
    return answer.table


def _ask(store: Store, snapshot: Snapshot, question: dict[str, object], limits: Limits) -> Answer:
    request = {"root": str(store.root), "snapshot": snapshot.number, "limits": asdict(limits), **question}
    status, output = _run_child(json.dumps(request).encode() + b"\n", limits.deadline_s)
    if status == REFUSED:
        raise DrivehouseError(output.decode(errors="replace"))
    if status:
        # Where an allocation fails inside native code, the child dies without a word.
        cause = "needed" if status == OUT_OF_MEMORY else "crashed, most likely because it needed"
        raise OverLimitError(f"The query {cause} more than {limits.memory_mb:,} MB of memory. {_ELSEWHERE}")
    return Answer(pa.ipc.open_stream(output[:-1]).read_all(), is_cut_short=bool(output[-1]))


def _run_child(request: bytes, deadline_s: float) -> tuple[int, bytes]:
    command = [sys.executable, "-P", "-m", "drivehouse.warehouse.engine.sandbox_child"]
    pipe = subprocess.PIPE
    with (
        _CHILDREN,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=_environment()) as child,
    ):
        assert child.stdin
        # The child lives as long as its standard input is open, and communicate() would close it.
        with os.fdopen(os.dup(child.stdin.fileno()), "wb"):
            try:
                output, _ = child.communicate(request, timeout=deadline_s)
            except subprocess.TimeoutExpired:
                raise OverLimitError(f"The query was stopped after {deadline_s:g} s. {_ELSEWHERE}") from None
            finally:
                child.kill()
    return child.returncode, output


def _environment() -> dict[str, str]:
    """Only what Python needs to start and find its packages, which are never in the working folder."""
    folders = [folder for folder in sys.path if Path(folder).resolve() != Path.cwd()]
    inherited = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
    return inherited | {"PYTHONPATH": os.pathsep.join(folders), "OPENBLAS_NUM_THREADS": "1"}
