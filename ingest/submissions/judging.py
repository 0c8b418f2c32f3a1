"""Tells a misread file from a bad model: only a misread one has another reading that fits the truth far better."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from drivehouse.ingest.parsing.blocks import Habits
from drivehouse.ingest.parsing.conventions import POINT_KINDS, X_LEFT, X_RIGHT, Y_LEFT, Y_RIGHT, Conventions
from drivehouse.ingest.parsing.future_signs import WITH_PAST, WITHOUT_PAST, starts_behind
from drivehouse.ingest.submissions.trial import MOVES_M, REWRITES, WITHOUT_FIRST, Candidate, Sample, Trial, median
from drivehouse.queries.facts import Facts

_TURNS_M = 0.3
_RATES_HZ = (1, 2, 4, 5, 10, 20, 25, 30, 50, 100)
_UNITS = {0.001: "millimetres", 0.01: "centimetres", 0.3048: "feet", 1000: "kilometres"}
_SPEED_UNITS = {0.27778: "km/h", 0.44704: "miles per hour"}
_MIRRORED = {Y_LEFT: Y_RIGHT, Y_RIGHT: Y_LEFT, X_RIGHT: X_LEFT, X_LEFT: X_RIGHT}
_WORDS = {
    "positions": "as positions",
    "steps": "as steps, each from the point before",
    "speed-curvature": "as speed and curvature",
    Y_LEFT: "with x forward and y left",
    Y_RIGHT: "with y mirrored, to the right",
    X_RIGHT: "with the axes swapped, x right and y forward",
    X_LEFT: "with the axes swapped, x left and y forward (the mirror image of --x-right)",
}


@dataclass(frozen=True)
class _Finding:
    candidate: Candidate
    given_m: float
    better_m: float
    true_m: float


def misreading(
    samples: Sequence[Sample], given: Conventions, habits: Habits, facts: Facts, *, with_remedy: bool = True
) -> str | None:
    """The other reading and the way to it, in words; None if the paths are merely as good or bad as they are."""
    if not sum(len(sample.modes) for sample in samples):
        return None
    with np.errstate(all="ignore"):
        trial = Trial(samples, given, habits, facts)
        if not trial.blocks:
            return None
        if starts_behind(trial.usual, given):
            return f"{WITH_PAST}." + f" {WITHOUT_PAST}." * with_remedy
        findings = [finding for candidate in _candidates(trial) if (finding := _weighed(trial, candidate))]
        best = min(findings, key=lambda finding: _cost(trial, finding), default=None)
        if not best and (world := _in_world_coordinates(trial)):
            return world
        mirrored = _mirrored(trial, best.candidate if best else trial.given)
        if not best and not mirrored:
            return None
    if best:
        candidate = mirrored.candidate if mirrored else best.candidate
        better_m = min(best.better_m, _typical_m(trial, candidate))
        figures = f"the paths typically lie {best.given_m:.3g} m from the truth as given, but {better_m:.2f} m"
    else:
        assert mirrored
        candidate = mirrored.candidate
        figures = f"in turns, the paths lie {mirrored.given_m:.2f} m beside the truth as given, "
        figures += f"but {mirrored.better_m:.2f} m"
    changes = _changes(trial.given, candidate)
    options = " ".join(dict.fromkeys(option for _, option in changes if option.startswith("--")))
    remedies = [
        *(remedy for _, remedy in changes if not remedy.startswith("--")),
        *[f"Submit with {options}"] * bool(options),
    ]
    return f"{figures} {' and '.join(words for words, _ in changes)}." + f" {'. '.join(remedies)}." * with_remedy


def _cost(trial: Trial, finding: _Finding) -> float:
    """Of readings that fit about as well, the one that is meant is nearest the given one, and fills the horizon."""
    changes = len(_changes(trial.given, finding.candidate)) + (not _fills_horizon(trial, finding.candidate))
    return float((finding.better_m / finding.true_m + 0.005) * 1.3**changes)


def _typical_m(trial: Trial, candidate: Candidate) -> float:
    with np.errstate(all="ignore"):
        points = trial.shared(candidate)
        return median(trial.errors_m(candidate, points)[trial.per_frame(np.abs(trial.truth.at_m), points) > MOVES_M])


def _changes(given: Candidate, other: Candidate) -> list[tuple[str, str]]:
    """What differs, in words, and the option or the work that brings it about."""
    old, new, changes = given.conventions, other.conventions, []
    if other.rewrite:
        changes.append((other.rewrite, REWRITES[other.rewrite][1]))
    if new.points != old.points:
        changes.append((_WORDS[new.points], f"--points {new.points}"))
    if new.axes != old.axes:
        instead = (
            f"Leave out --{old.axes}"
            if new.axes == Y_LEFT
            else f"--{new.axes}" + f" in place of --{old.axes}" * (old.axes != Y_LEFT)
        )
        changes.append((_WORDS[new.axes], instead))
    if new.scale != old.scale:
        unit = (_UNITS | _SPEED_UNITS | {1: "metres"}).get(new.scale, "another unit")
        changes.append((f"in {unit}", f"--scale {new.scale:g}"))
    if other.ignores_times:
        changes.append(
            (
                f"at a rate of {new.rate_hz:g} Hz",
                f"Give t in seconds from the frame, or pass it over with --map t= --rate {new.rate_hz:g}",
            )
        )
    elif new.rate_hz != old.rate_hz:
        changes.append((f"at a rate of {new.rate_hz:g} Hz", f"--rate {new.rate_hz:g}"))
    return changes


def _rate_hz(trial: Trial) -> float:
    """The given one, also where times are stated."""
    times_s = trial.usual.times_s(trial.given.conventions.rate_hz)
    return median((times_s > 0).sum(axis=1) / times_s[:, -1])


def _fills_horizon(trial: Trial, candidate: Candidate) -> bool:
    """Whether the paths then end just where the truth does, which seldom happens by chance."""
    points = trial.usual.numbers.shape[1] - (candidate.rewrite == WITHOUT_FIRST)
    is_retimed = candidate.ignores_times or trial.usual.stated_times_s is None
    return bool(
        abs(points / ((is_retimed and candidate.conventions.rate_hz) or _rate_hz(trial)) - trial.horizon_s) < 0.01
    )


def _candidates(trial: Trial) -> Iterator[Candidate]:
    given, has_times = trial.given.conventions, trial.usual.stated_times_s is not None
    points = trial.shared(trial.given)
    true_m = trial.per_frame(np.abs(trial.truth.at_m), points)
    is_near = median((trial.errors_m(trial.given, points) / true_m)[true_m > MOVES_M]) < 0.15
    other_axes = Y_LEFT if given.axes in (X_RIGHT, X_LEFT) else X_RIGHT
    forms = [(given.points, given.axes)] if is_near else product(POINT_KINDS, (given.axes, other_axes))
    rewrites = list(REWRITES)[: 1 if is_near else None] if given.points != "speed-curvature" else []
    yield from (Candidate(given, rewrite=each) for each in rewrites[has_times:])

    rate_hz = _rate_hz(trial)
    filling_hz = trial.usual.numbers.shape[1] / trial.horizon_s
    likely_hz = {
        trial.truth_rate_hz,
        *([round(filling_hz, 1)] if abs(filling_hz * 2 - round(filling_hz * 2)) < 0.01 else []),
    }
    for kind, axes in forms:
        if kind == "speed-curvature" and axes in (X_RIGHT, X_LEFT):
            continue
        form = Candidate(replace(given, points=kind, axes=axes))
        yield form
        reach = trial.reach(form)
        rates_hz = likely_hz | {each for each in _RATES_HZ if 0.85 < each * reach / rate_hz < 1.18}
        for each in rates_hz:
            if 0.001 <= each <= 500 and (abs(each / rate_hz - 1) > 0.02 or has_times):
                yield Candidate(replace(form.conventions, rate_hz=each), ignores_times=has_times)
        if 1e-6 < reach < 1e6 and not 0.6 < reach < 1.6:
            known = [1, *_UNITS, *(_SPEED_UNITS if kind == "speed-curvature" else [1 / rate_hz] * (kind == "steps"))]
            scales = [each for each in known if 0.8 < each * reach / given.scale < 1.25]
            fitted = [float(f"{given.scale / reach:.2g}")] * (
                form == trial.given and not 0.2 < reach < 5 and 1e-6 < given.scale / reach < 1e6
            )
            yield from (Candidate(replace(form.conventions, scale=each)) for each in scales or fitted)


def _weighed(trial: Trial, candidate: Candidate) -> _Finding | None:
    """A finding, if this reading fits well, and far better than the given one."""
    if candidate == trial.given:
        return None
    points = trial.shared(candidate, trial.given)
    true_m = trial.per_frame(np.abs(trial.truth.at_m), points)
    given_m, other_m = trial.errors_m(trial.given, points), trial.errors_m(candidate, points)
    frames = true_m > MOVES_M
    finding = _Finding(candidate, median(given_m[frames]), median(other_m[frames]), median(true_m[frames]))
    if not (finding.better_m < 0.4 * finding.true_m and finding.given_m > 0.01 * finding.true_m):
        return None
    share = finding.better_m / finding.given_m
    old, new = trial.given.conventions, candidate.conventions
    fills, given_fills = _fills_horizon(trial, candidate), _fills_horizon(trial, trial.given)
    is_reshaped = (new.points, new.axes) != (old.points, old.axes)

    # A model that is always too slow or too fast by the same share looks like another rate, but fits as well scaled.
    factor = (new.rate_hz or 1) / _rate_hz(trial) if candidate.ignores_times or new.rate_hz != old.rate_hz else 1
    is_bias = 0.45 < factor < (4.5 if given_fills else 2.2)
    if factor != 1 and is_bias and not is_reshaped and not (fills and not given_fills):
        scaled_m = median(trial.errors_m(trial.given, points, 1 / trial.reach(trial.given))[frames])
        if not finding.better_m < 0.7 * scaled_m - 0.002 * finding.true_m:
            return None
    # Any path that goes ahead fits a truth of one speed, once it is scaled or summed. A reading must know more.
    usual_m = np.nanmedian(np.where(points, trial.truth.at_m.real, np.nan)[:, points.any(axis=0)], axis=0)
    blind_m = np.zeros(points.shape[1])
    blind_m[points.any(axis=0)] = usual_m
    blind_error_m = median(trial.per_frame(np.abs(blind_m - trial.truth.at_m), points)[frames])
    is_fitted = new.scale not in (old.scale, 1, *_UNITS, *_SPEED_UNITS)
    if not finding.better_m < (0.65 if is_fitted else 0.85) * blind_error_m and (is_fitted or share > 0.2):
        return None

    is_exact = share < 0.05 and finding.better_m < 0.02 * finding.true_m and frames.sum() >= (1 if is_reshaped else 3)
    is_gross = share < 0.3 and frames.sum() >= 8 and (other_m < given_m)[frames].mean() >= 0.8
    is_steady = share < (0.75 if fills and not given_fills else 0.5) and trial.surprise(given_m - other_m, frames) >= 3
    return finding if is_exact or is_gross or is_steady else None


def _mirrored(trial: Trial, candidate: Candidate) -> _Finding | None:
    """Judged sideways alone, and where the truth turns: errors along the road would drown it."""
    points, y_m, true_m = trial.shared(candidate), trial.placed(candidate).at_m.imag, trial.truth.at_m.imag
    turn_m = trial.per_frame(np.abs(true_m), points)
    # A few wild answers must not decide it.
    given_m, other_m = (np.minimum(trial.per_frame(np.abs(each - true_m), points), 3 * turn_m) for each in (y_m, -y_m))
    frames = turn_m > _TURNS_M
    if frames.sum() < 3:
        return None
    share = other_m[frames].mean() / given_m[frames].mean()
    is_gross = share < 0.05 or (share < 0.3 and frames.sum() >= 8 and trial.surprise(given_m - other_m, frames) >= 2)
    if not (is_gross or (share < 0.75 and trial.surprise(given_m - other_m, frames) >= 3)):
        return None
    # Going on in the direction of the last step leads out of a turn, so a mirror improves that model too, a little.
    at_m = trial.placed(candidate).at_m
    bend_m = np.nan_to_num((at_m * np.exp(-1j * np.angle(at_m[:, :1]))).imag)
    against_m = trial.per_frame(-bend_m * np.sign(true_m), points)
    bends_away = median(against_m[frames] / turn_m[frames]) > 0.02
    if not (bends_away or other_m[frames].mean() < 0.5 * turn_m[frames].mean()):
        return None
    mirror = replace(candidate, conventions=replace(candidate.conventions, axes=_MIRRORED[candidate.conventions.axes]))
    return _Finding(mirror, given_m[frames].mean(), other_m[frames].mean(), turn_m[frames].mean())


def _in_world_coordinates(trial: Trial) -> str | None:
    """Such paths have the truth's shape, but lie far from the car, or point anywhere."""
    points, at_m, true_m = trial.shared(trial.given), trial.placed(trial.given).at_m, trial.truth.at_m
    gap_m = median(np.abs(at_m - true_m)[:, 0][points[:, 0]])
    onward, true_onward = at_m - at_m[:, :1], true_m - true_m[:, :1]
    length_m = trial.per_frame(np.abs(true_onward), points)
    frames = length_m > MOVES_M
    has_shape = median((trial.per_frame(np.abs(np.abs(onward) - np.abs(true_onward)), points) / length_m)[frames]) < 0.4
    is_turned = (
        frames.sum() >= 8 and median((trial.per_frame(np.abs(onward - true_onward), points) / length_m)[frames]) > 0.8
    )
    if not has_shape or not (gap_m > 25 or is_turned):
        return None
    how = f"start {gap_m:.0f} m from it" if gap_m > 25 else "point other ways"
    return (
        f"the paths have the truth's shape, but {how}, "
        "as in world coordinates. Give each in the ego frame of its own moment: x forward and y left of the car. "
        "For a drive, --world does that."
    )
