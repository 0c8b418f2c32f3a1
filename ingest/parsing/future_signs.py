"""What shows, without any truth, that paths are not the futures that they are given as."""

import numpy as np

from drivehouse.ingest.parsing.blocks import ModeBlock
from drivehouse.ingest.parsing.conventions import Conventions
from drivehouse.ingest.parsing.path_arrays import Array

WITH_PAST = "nearly all paths start behind the car, so they seem to include its past"
WITHOUT_PAST = "Leave those points out, or give t, which is negative for them"
LEAST_STEPS, _LEAST_MOVING_PATHS = 4, 20
_SAMPLED_PATHS = 2000
_USUAL_SHARE, _WALKING_MPS = 0.9, 3
_MAX_ASIDE_M, _MAX_ACCELERATION_MPS2 = 2, 4


def _sampled_m(block: ModeBlock, conventions: Conventions) -> Array:
    """A sample of the block's paths, as x + iy. Points at or before t = 0 are NaN."""
    every = slice(None, None, 1 + len(block.modes) // _SAMPLED_PATHS)
    numbers, times_s = block.numbers[every], block.times_s(conventions.rate_hz)[every]
    with np.errstate(invalid="ignore", over="ignore"):
        x_m, y_m = conventions.positions(numbers[..., 0], numbers[..., 1], times_s)
        return np.where(times_s > 0, x_m + 1j * y_m, np.nan)


def starts_behind(block: ModeBlock, conventions: Conventions) -> bool:
    x_m = _sampled_m(block, conventions).real
    goes_ahead = x_m[:, -1] > 2
    return bool(goes_ahead.sum() >= 3 and (x_m[goes_ahead, 0] < -0.1).mean() >= _USUAL_SHARE)


def sets_off_astray(block: ModeBlock, conventions: Conventions) -> bool:
    times_s = np.median(block.times_s(conventions.rate_hz), axis=0)
    first = (times_s > 0).argmax()
    return are_not_forward(_sampled_m(block, conventions)[:, first], times_s[first])


def are_not_forward(firsts_m: Array, times_s: Array | float) -> bool:
    """Whether nearly all paths that are faster than a walker have their first point, x + iy, aside or behind."""
    with np.errstate(over="ignore"):
        fast_m = firsts_m[np.abs(firsts_m) > _WALKING_MPS * times_s]
    return bool(len(fast_m) >= _LEAST_MOVING_PATHS and (fast_m.real < np.abs(fast_m) / 2).mean() >= _USUAL_SHARE)


def stays_at_first_point(block: ModeBlock, conventions: Conventions) -> bool:
    at_m = _sampled_m(block, conventions)
    if conventions.points != "positions" or at_m.shape[1] < LEAST_STEPS:
        return False
    return look_like_steps(at_m[:, 0], at_m[:, -1], np.median(np.ptp(block.times_s(conventions.rate_hz), axis=1)))


def look_like_steps(firsts_m: Array, lasts_m: Array, spans_s: Array | float) -> bool:
    """Whether most paths stop dead after one step, as steps and speeds do when they are read as positions.

    Each path's first and last point is x + iy, and `spans_s` is the time between them.
    """
    moves = np.isfinite(lasts_m) & (lasts_m != 0) & (np.abs(firsts_m) > 0.3)
    with np.errstate(invalid="ignore"):
        stays = np.abs(lasts_m) < 2 * np.abs(firsts_m)
        # Far places stay too. But a step or a curvature is small to one side, and a speed changes slowly.
        stays &= np.minimum(np.abs(firsts_m.real), np.abs(firsts_m.imag)) < _MAX_ASIDE_M
        stays &= np.abs(lasts_m - firsts_m) / spans_s < _MAX_ACCELERATION_MPS2
    return bool(moves.sum() >= _LEAST_MOVING_PATHS and stays[moves].mean() >= 0.8)
