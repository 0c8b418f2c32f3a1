"""Times drivehouse.score beside a vectorised NumPy ADE, on 20,000 synthetic paths, and prints a Markdown table."""

import math
import sys
import time
from statistics import median

import numpy as np

import drivehouse

PATHS, REPEATS, MAX_RATIO = 20_000, 15, 3
# Modes, points and type.
SHAPES = [
    (1, 6, "float64"),
    (1, 12, "float32"),
    (1, 24, "float64"),
    (1, 60, "float32"),
    (6, 12, "float64"),
    (6, 60, "float32"),
]


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def ours(predicted_m, truth_m):
    return drivehouse.score(predicted_m, truth_m, rate=4)["ade"]


def baseline(predicted_m, truth_m):
    return np.linalg.norm(predicted_m - truth_m[:, None], axis=-1).mean()


def main():
    print("| Modes | Points | Type | Time | Baseline | Ratio | Target |\n" + "|---" * 7 + "|")
    rng = np.random.default_rng(0)
    for modes, points, dtype in SHAPES:
        truth_m = rng.uniform(0, (4, 0.2), (PATHS, points, 2)).cumsum(axis=1).astype(dtype)
        predicted_m = (truth_m[:, None] + rng.normal(0, 0.5, (PATHS, modes, points, 2))).astype(dtype)
        runs = [[timed(work, predicted_m, truth_m) for work in (ours, baseline)] for _ in range(REPEATS)]
        if not math.isclose(runs[0][0][0], runs[0][1][0], rel_tol=1e-5):
            sys.exit(f"The answers differ: {runs[0]}")
        ratio = median(mine[1] / theirs[1] for mine, theirs in runs)
        times = " | ".join(f"{1000 * median(run[side][1] for run in runs):.1f} ms" for side in (0, 1))
        verdict = "met" if ratio <= MAX_RATIO else "**missed**"
        print(f"| {modes} | {points} | {dtype} | {times} | {ratio:.2f}x | {MAX_RATIO}x, {verdict} |")


if __name__ == "__main__":
    main()
