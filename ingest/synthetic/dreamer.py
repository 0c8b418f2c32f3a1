"""A synthetic dreamer_lc_v2: the candidates, the training subset and the bypass index."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivehouse.ingest.formats.synthetic_label import MARKER_NAME, mark_synthetic
from drivehouse.ingest.synthetic.carla_routes import BYPASS_SCENARIOS, FIRST_FRAME, Routes, sample_routes
from drivehouse.ingest.synthetic.containers import Arrays, write_npz, write_tar_gz
from drivehouse.ingest.synthetic.dreamer_candidates import sample_block
from drivehouse.ingest.synthetic.dreamer_rules import Classes, classify
from drivehouse.ingest.synthetic.motion import Ints

_BLOCK_FRAMES = 20_000
_ANSWERS = ("wait", "lane_left", "lane_right")


@dataclass(frozen=True)
class PublishedLabels:
    """What cf_lane_change_v2.npz says: a row for each class-1 candidate, and for each class-2 frame."""

    lc_route_name: NDArray[np.str_]
    lc_frame: NDArray[np.int32]
    lc_side: NDArray[np.int8]  # 0 left, 1 right
    wait_route_name: NDArray[np.str_]
    wait_frame: NDArray[np.int32]
    wait_crash: NDArray[np.bool_]


def write(
    folder: Path,
    *,
    frames: int = 12_000,
    candidates: int = 7_000,
    routes: int = 96,
    archive: bool = False,
    seed: int = 0,
) -> PublishedLabels:
    """Write exactly these counts. The routes share the frames evenly, each starting at frame 10."""
    if not 1 <= routes <= frames:
        raise ValueError(f"Every route needs a frame: routes={routes} must be from 1 to frames={frames}.")
    if not 0 <= candidates <= 2 * frames:
        raise ValueError(f"A frame has two sides: candidates={candidates} must be from 0 to {2 * frames}.")
    mark_synthetic(folder)
    rng = np.random.default_rng([seed, *b"dreamer"])
    all_routes = sample_routes(routes, seed)
    frame_counts = frames // routes + (np.arange(routes) < frames % routes)
    main = _candidates(rng, all_routes, frame_counts, candidates)
    subset = _training_subset(main, classify(main))
    files = {
        "lane_change_v2.npz": main,
        "cf_lane_change_v2.npz": subset,
        "bypass_index.npz": _bypass_index(rng, all_routes, frame_counts),
    }
    if archive:
        with TemporaryDirectory(dir=folder) as scratch:
            members = [folder / MARKER_NAME, *_write_files(Path(scratch), files)]
            write_tar_gz(folder / "dreamer_lc_v2.tar.gz", members)
    else:
        _write_files(folder, files)
    return PublishedLabels(
        lc_route_name=subset["route_names"][subset["lc_route_id"]],
        lc_frame=subset["lc_frame"],
        lc_side=subset["lc_side"],
        wait_route_name=subset["route_names"][subset["wait_route_id"]],
        wait_frame=subset["wait_frame"],
        wait_crash=subset["wait_crash"],
    )


def _write_files(folder: Path, files: dict[str, Arrays]) -> list[Path]:
    for name, arrays in files.items():
        write_npz(folder / name, arrays)
    return [folder / name for name in files]


def _candidates(rng: np.random.Generator, routes: Routes, frame_counts: Ints, candidates: int) -> Arrays:
    frames_before = [0, *frame_counts.cumsum().tolist()]
    candidates_before = [candidates * frames // frames_before[-1] for frames in frames_before]
    block_routes = max(1, _BLOCK_FRAMES // int(frame_counts[0]))
    pieces: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
    for start in range(0, len(frame_counts), block_routes):
        stop = min(start + block_routes, len(frame_counts))
        quota = candidates_before[stop] - candidates_before[start]
        for name, piece in sample_block(rng, routes[start:stop], start, frame_counts[start:stop], quota).items():
            pieces[name].append(piece)
    # Each field's pieces are let go as soon as they are joined.
    return {"route_names": np.array(routes.names)} | {name: np.concatenate(pieces.pop(name)) for name in [*pieces]}


def _training_subset(main: Arrays, classes: Classes) -> Arrays:
    chosen = {name: main[name][classes.is_class_1] for name in ("frame", "side", "type", "waypoints", "route")}
    chosen_route_id = main["route_id"][classes.is_class_1]
    # Reversed, so that a reader who trusts route ids across files goes wrong.
    used = np.union1d(chosen_route_id, classes.wait_route_id)[::-1]
    local_id = np.zeros(len(main["route_names"]), np.int32)
    local_id[used] = np.arange(len(used))
    return {
        "route_names": main["route_names"][used],
        "lc_route_id": local_id[chosen_route_id],
        **{f"lc_{name}": values for name, values in chosen.items()},
        "wait_route_id": local_id[classes.wait_route_id],
        "wait_frame": classes.wait_frame.astype(np.int32),
        "wait_crash": classes.wait_crash,
    }


def _bypass_index(rng: np.random.Generator, routes: Routes, frame_counts: Ints) -> Arrays:
    start, end = routes.bypass_start[:, 0], np.minimum(routes.bypass_end[:, 0], FIRST_FRAME + frame_counts)
    # One segment for each route that has a bypass, in a third order.
    used = np.roll(np.flatnonzero(start < end), -1)
    segment = np.repeat(np.arange(len(used)), (end - start)[used])
    route = used[segment]
    frame = start[route] + np.arange(len(segment)) - np.searchsorted(segment, segment)
    waits = frame < routes.bypass_go[route, 0]
    # The card drops same-direction waits whose cause cannot be seen.
    may_be_hidden = ~waits | (routes.bypass_scenario[route, 0] % 2 == 1)
    return {
        "route_names": np.array(routes.names)[used],
        "scenario_names": np.array(BYPASS_SCENARIOS),
        "answer_names": np.array(_ANSWERS),
        "seg_route_id": np.arange(len(used), dtype=np.int32),
        "seg_scenario": routes.bypass_scenario[used, 0].astype(np.int8),
        "seg_side": routes.bypass_side[used, 0].astype(np.int8),
        "frame_seg": segment.astype(np.int32),
        "frame": frame.astype(np.int32),
        "answer": np.where(waits, 0, 1 + routes.bypass_side[route, 0]).astype(np.int8),
        "visible": ~may_be_hidden | (rng.random(len(frame)) < 0.8),
    }
