"""Coverage by simulation: scenes of uneven size, whose frames share most of their long-tailed error."""

import numpy as np
import pytest

from drivehouse.queries.evaluation.intervals import jackknife, ratio

TRIALS = 4000


def scene_totals(rng, scenes, draw):
    sizes = rng.geometric(0.25, scenes)
    scene_of_frame = np.repeat(np.arange(scenes), sizes)
    return {"n": sizes.astype(float), "value": np.bincount(scene_of_frame, draw(rng, scenes, scene_of_frame))}


def errors_m(rng, scenes, scene_of_frame):
    return np.exp(rng.normal(0, 0.7, scenes)[scene_of_frame] + rng.normal(0, 0.4, len(scene_of_frame)))


def differences_m(rng, scenes, scene_of_frame):
    return errors_m(rng, scenes, scene_of_frame) - 0.8 * errors_m(rng, scenes, scene_of_frame)


def correct(rng, scenes, scene_of_frame):
    return rng.random(len(scene_of_frame)) < rng.beta(4, 1, scenes)[scene_of_frame]


MEAN_ERROR_M = np.exp((0.7**2 + 0.4**2) / 2)


@pytest.mark.parametrize("scenes", [30, 87, 500])
@pytest.mark.parametrize(
    ("draw", "true_mean", "form"),
    [(errors_m, MEAN_ERROR_M, "positive"), (differences_m, 0.2 * MEAN_ERROR_M, "symmetric"), (correct, 0.8, "share")],
)
def test_intervals_cover_93_to_97_percent(draw, true_mean, form, scenes):
    rng = np.random.default_rng(scenes)
    intervals = [getattr(jackknife(scene_totals(rng, scenes, draw), ratio("value")), form)() for _ in range(TRIALS)]
    coverage = np.mean([low <= true_mean <= high for low, high in intervals])
    print(f"{form}, {scenes} scenes: {coverage:.1%}")
    assert 0.93 <= coverage <= 0.97


def test_one_scene_gives_no_interval():
    assert jackknife({"n": np.array([9.0]), "value": np.array([3.0])}, ratio("value")).positive() == (None, None)


def test_a_perfect_score_on_few_scenes_is_not_certain():
    low, high = jackknife({"n": np.ones(10), "value": np.ones(10)}, ratio("value")).share()
    assert (low, high) == pytest.approx((10 / (10 + 2.262**2), 1), abs=1e-3)


@pytest.mark.parametrize("pairs", [17, 87])
def test_a_rare_difference_in_shares_is_still_covered(pairs):
    rng = np.random.default_rng(pairs)
    totals = ({"n": np.ones(pairs), "value": 1.0 * (rng.random(pairs) < 0.02)} for _ in range(1000))
    intervals = [jackknife(each, ratio("value")).of_shares(pairs) for each in totals]
    assert np.mean([low <= 0.02 <= high for low, high in intervals]) >= 0.93
