"""Coverage by simulation: scenes of uneven size, whose frames share most of their long-tailed error."""

import numpy as np
import pytest
from scipy import stats

from drivehouse.queries.evaluation.intervals import Sample, jackknife, ratio, t_quantile
from drivehouse.queries.metrics import quantile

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
    intervals = [jackknife(each, ratio("value")).of_shares() for each in totals]
    assert np.mean([low <= 0.02 <= high for low, high in intervals]) >= 0.93


@pytest.mark.parametrize(("is_even", "share"), [(True, 0.05), (False, 0.05), (False, 0.1)])
def test_a_difference_in_a_few_whole_scenes_is_covered(is_even, share):
    rng, intervals = np.random.default_rng(35), []
    for _ in range(2000):
        sizes = np.full(35, 300) if is_even else rng.geometric(1 / 300, 35)
        intervals.append(jackknife({"n": sizes, "value": sizes * (rng.random(35) < share)}, ratio("value")).of_shares())
    coverage = np.mean([low <= share <= high for low, high in intervals])
    print(f"{share:.0%} of 35 scenes differ: {coverage:.1%}")
    assert coverage >= 0.95


def test_two_long_scenes_prove_no_difference():
    scenes, sizes = np.arange(2), np.full(2, 300)
    right, wrong = (Sample(scenes, {"n": sizes, "value": sizes * share}, ratio("value")) for share in (1, 0))
    assert right.minus(wrong).of_shares() == (-1, 1)


def test_scenes_that_happen_to_agree_give_wilsons_interval_for_their_items():
    half_width = 4.303 / (2 * np.sqrt(6 + 4.303**2))
    found = jackknife({"n": np.full(3, 2), "value": np.ones(3)}, ratio("value")).share()
    assert found == pytest.approx((0.5 - half_width, 0.5 + half_width), abs=1e-3)


def test_a_share_of_six_items_in_three_scenes_is_covered():
    rng = np.random.default_rng(6)
    totals = ({"n": np.full(3, 2), "value": rng.binomial(2, 0.4, 3)} for _ in range(2000))
    coverage = np.mean([low <= 0.4 <= high for low, high in (jackknife(t, ratio("value")).share() for t in totals)])
    print(f"6 items in 3 scenes: {coverage:.1%}")
    assert coverage >= 0.95


@pytest.mark.parametrize("scenes", [30, 87, 500])
def test_a_medians_interval_covers_93_to_97_percent(scenes):
    rng, covered = np.random.default_rng(scenes), 0
    for _ in range(TRIALS):
        totals = scene_totals(rng, scenes, lambda *draw: quantile(0.5)(errors_m(*draw), scenes))
        low, high = jackknife(totals, ratio("value")).positive()
        covered += low <= 1 <= high
    print(f"median, {scenes} scenes: {covered / TRIALS:.1%}")
    assert 0.93 <= covered / TRIALS <= 0.97


def test_students_t_is_scipys():
    freedoms = [1, 1.01, 1.5, 2, 2.7, 10, 86, 1234.5, 1e6]
    assert list(map(t_quantile, freedoms)) == pytest.approx(stats.t.ppf(0.975, freedoms), rel=1e-8)
