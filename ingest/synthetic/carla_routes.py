"""The synthetic CARLA routes behind both dreamer_lc_v2 and SimLingo.

A route depends only on the seed and its number, so the two sources agree whatever their sizes.
"""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from drivehouse.ingest.synthetic.motion import Floats, Ints, smoothstep

STEP_S = 0.25
# The SimLingo loader uses the frames in [FIRST_FRAME, files - TRAILING_FRAMES).
FIRST_FRAME, TRAILING_FRAMES = 10, 13
BYPASS_SCENARIOS = (
    "ConstructionObstacle",
    "ConstructionObstacleTwoWays",
    "ParkedObstacle",
    "ParkedObstacleTwoWays",
)

_TRAIN = "training_1_scenario/routes_training/synthetic_weather"
_OLD_TOWNS = "lb1_split/routes_training/SyntheticScenario"
_VAL = "validation_1_scenario/routes_validation/synthetic_weather"
_FIRST_PLACES = [
    (_TRAIN, "Town12"),
    (_VAL, "Town13"),
    ("training_parking_lane/parking_lane/synthetic_weather", "Town12"),
    (_OLD_TOWNS, "Town05"),
    ("validation_parking_lane/parking_lane/synthetic_weather", "Town13"),
    (_OLD_TOWNS, "Town10"),
]
_PLACES = [*_FIRST_PLACES, *((_OLD_TOWNS, f"Town{town:02d}") for town in (1, 2, 3, 4))]
_PLACE_SHARES = [0.36, 0.38, 0.02, 0.04, 0.02, 0.03, 0.03, 0.03, 0.05, 0.04]
_BYPASS_SHARE = 0.082
_ROUTES_THAT_ALWAYS_BYPASS = 3


@dataclass(frozen=True)
class Routes:
    names: list[str]
    draws: Floats  # (routes, 8) uniform numbers that shape the speed and the road
    # The next five have shape (routes, 1). A bypass waits from `start` to `go`, then passes until `end`.
    bypass_start: Ints
    bypass_go: Ints
    bypass_end: Ints
    bypass_scenario: Ints
    bypass_side: Ints  # 0 left, 1 right

    def __getitem__(self, rows: slice) -> "Routes":
        return Routes(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    def in_bypass(self, frames: Ints) -> NDArray[np.bool_]:
        return (self.bypass_start <= frames) & (frames < self.bypass_end)

    def speed_mps(self, frame_count: int) -> Floats:
        """(routes, frames): a start from rest, then cruising with slow stretches and stops."""
        frames = np.arange(frame_count, dtype=np.float64)
        cruise, period, phase, ripple_phase = self.draws.T[:4, :, None]
        flow = 0.78 + 0.62 * np.sin(frames / (16 + 12 * period) + 2 * np.pi * phase)
        flow += 0.12 * np.sin(frames / 7 + 2 * np.pi * ripple_phase)
        near_bypass = smoothstep((frames - self.bypass_start + 12) / 12)
        near_bypass *= smoothstep((self.bypass_end + 20 - frames) / 20) * (self.bypass_end > 0)
        passing_mps = 7 * smoothstep((frames - self.bypass_go) / 12)
        free_mps = (7 + 10 * cruise) * smoothstep(flow) * smoothstep(frames / 18)
        speed_mps: Floats = free_mps * (1 - near_bypass) + passing_mps * near_bypass
        return speed_mps

    def heading_rad(self, distance_m: Floats) -> Floats:
        """The road's heading in the left-handed world: it grows in a bend to the right."""
        start, bend, length, phase = self.draws.T[4:, :, None]
        heading_rad: Floats = 2 * np.pi * start + bend**2 * np.sin(distance_m / (45 + 50 * length) + 6 * phase)
        return heading_rad


def distance_m(speed_mps: Floats) -> Floats:
    """Distance driven since the first frame, along the last axis."""
    driven_m: Floats = (speed_mps.cumsum(-1) - (speed_mps + speed_mps[..., :1]) / 2) * STEP_S
    return driven_m


def sample_routes(count: int, seed: int) -> Routes:
    draws = np.random.default_rng([seed, *b"routes"]).random((count, 16))
    place, clock, bypass, start, wait, passing, scenario, side = draws.T[8:, :, None]
    always = np.arange(count)[:, None] < _ROUTES_THAT_ALWAYS_BYPASS
    has_bypass = always | (bypass < _BYPASS_SHARE)
    # Early in the first routes, so that the smallest sources hold a bypass too.
    bypass_start = FIRST_FRAME + np.where(always, 2 + 4 * start, 20 + 50 * start).astype(np.int64)
    bypass_go = bypass_start + np.where(always, 4 + 6 * wait, 2 + 22 * wait).astype(np.int64)
    bypass_scenario = (scenario * len(BYPASS_SCENARIOS)).astype(np.int64)
    is_two_way = bypass_scenario % 2 == 1
    place_index = np.searchsorted(np.cumsum(_PLACE_SHARES)[:-1], place[:, 0])
    return Routes(
        names=[_name(*row) for row in zip(range(count), place_index.tolist(), clock[:, 0].tolist(), strict=True)],
        draws=draws[:, :8],
        bypass_start=has_bypass * bypass_start,
        bypass_go=has_bypass * bypass_go,
        bypass_end=has_bypass * (bypass_go + (14 + 7 * passing).astype(np.int64)),
        bypass_scenario=bypass_scenario,
        bypass_side=(~is_two_way & (side < 0.4)).astype(np.int64),
    )


def _name(number: int, place_index: int, clock: float) -> str:
    folder, town = _PLACES[number if number < len(_FIRST_PLACES) else place_index]
    stem = f"{town}_Scenario1_{number}" if folder == _OLD_TOWNS else str(number)
    minutes, second = divmod(int(clock * 86_400), 60)
    return f"{folder}/{town}_Rep0_{stem}_route0_02_20_{minutes // 60:02d}_{minutes % 60:02d}_{second:02d}"
