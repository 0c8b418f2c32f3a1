"""The hazards that synthetic counterfactuals insert: what each looks like, where it is, and words for it."""

from typing import NamedTuple

from drivehouse.ingest.synthetic import sprites
from drivehouse.ingest.synthetic.sprites import Colour, Sprite


class Hazard(NamedTuple):
    sprite: Sprite
    paint: Colour
    left_m: float  # from the middle of the ego's lane
    sentences: tuple[str, ...]


_CARDBOARD, _FUR, _WHITE, _ORANGE = (196, 154, 100), (176, 122, 70), (238, 238, 234), (240, 124, 44)

# In the order in which scenes take them: the first five cover the five categories.
# fmt: off
HAZARDS = [
    Hazard(sprites.CARTON, _CARDBOARD, 0.2, (
        "A cardboard box lies in the middle of the lane",
        "A large carton that fell from a delivery van blocks the lane",
    )),
    Hazard(sprites.person(), _ORANGE, -1.5, (
        "A pedestrian steps off the right kerb without looking",
        "A jogger in an orange jacket cuts across the road from the right",
    )),
    Hazard(sprites.DOG, _FUR, -0.9, (
        "A loose dog trots into the lane",
        "A brown dog has slipped its lead and runs across the road",
    )),
    Hazard(sprites.CAR_FRONT, (206, 66, 58), 1.4, (
        "An oncoming car drifts over the centre line",
        "A red hatchback is coming the wrong way, half in our lane",
    )),
    Hazard(sprites.BRANCH, (104, 76, 52), -0.6, (
        "A fallen tree branch covers the right half of the lane",
        "A leafy branch brought down by the wind lies across the road",
    )),
    Hazard(sprites.CYCLIST, (238, 196, 62), 1.2, (
        "A cyclist rides across the lane from the left",
        "A teenager on a bicycle swerves in front of the car",
    )),
    Hazard(sprites.MATTRESS, _WHITE, 0.0, (
        "A mattress lies flat across the lane",
        "A mattress that slid off a trailer is lying on the road ahead",
    )),
    Hazard(sprites.person(height_m=1.2), (226, 70, 120), -1.2, (
        "A child runs into the road after a ball",
        "A small child darts out from the right",
    )),
    Hazard(sprites.DEER, _FUR, 1.0, (
        "A deer stands on the road, side on to the traffic",
        "A young deer bounds in from the left verge",
    )),
    Hazard(sprites.CAR_REAR, _WHITE, -0.7, (
        "A broken-down car blocks the lane with its lights on",
        "A white taxi reverses towards us along the kerb",
    )),
    Hazard(sprites.PUDDLE, (132, 176, 212), 0.0, (
        "Standing water covers the lane ahead",
        "A deep puddle from a blocked drain spreads across the road",
    )),
    Hazard(sprites.TYRE, (172, 174, 180), 0.5, (
        "A loose tyre rolls across the lane",
        "A spare wheel shed by a lorry bounces along the road",
    )),
    Hazard(sprites.BIRDS, (30, 32, 40), 0.0, (
        "A flock of birds takes off from the road ahead",
        "Several crows fly low across the lane",
    )),
    Hazard(sprites.ROCKS, (160, 150, 138), -0.8, (
        "A small rockslide has spilled into the lane",
        "Rocks from a landslide lie on the right of the road",
    )),
]
# fmt: on
