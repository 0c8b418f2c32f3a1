"""Flat pictures of things on and beside a road, each of which stays inside the box it is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from PIL import ImageDraw

Colour = tuple[int, int, int]
Box = tuple[float, float, float, float]
# A shape's points are x, y pairs in percent of the box, y down. With no colour it takes the figure's paint.
Shape = tuple[Literal["rect", "oval", "polygon"], Colour | None, Sequence[float]]

_DARK, _GLASS, _SKIN, _BARK = (38, 41, 50), (66, 86, 108), (226, 180, 146), (98, 74, 54)
_RED, _LAMP, _PALE, _DENIM = (232, 58, 50), (255, 244, 200), (236, 236, 230), (48, 62, 96)
_LEAF, _SUNLIT_LEAF = (58, 112, 64), (88, 142, 76)


@dataclass(frozen=True)
class Sprite:
    width_m: float
    height_m: float
    shapes: Sequence[Shape]

    def draw(self, pen: ImageDraw.ImageDraw, box: Box, paint: Colour, haze: Colour, haze_share: float) -> None:
        left, top, right, bottom = box
        x_step, y_step = (right - left) / 100, (bottom - top) / 100
        for kind, colour, percents in self.shapes:
            points = [top + p * y_step if i % 2 else left + p * x_step for i, p in enumerate(percents)]
            fill = blend(colour or paint, haze, haze_share)
            if kind == "rect":
                pen.rectangle(points, fill)
            elif kind == "oval":
                pen.ellipse(points, fill)
            else:
                pen.polygon(points, fill)


def blend(start: Colour, end: Colour, share: float) -> Colour:
    return (
        int(start[0] + (end[0] - start[0]) * share),
        int(start[1] + (end[1] - start[1]) * share),
        int(start[2] + (end[2] - start[2]) * share),
    )


def person(stride: float = 1.0, height_m: float = 1.75) -> Sprite:
    """`stride` runs from -1 to 1 over a step."""
    foot, hand = 32 * stride, 12 * abs(stride)
    return Sprite(0.4 * height_m, height_m, [
        ("polygon", _DARK, (32, 52, 66, 52, 61 - foot, 100, 39 - foot, 100)),
        ("polygon", _DENIM, (34, 52, 68, 52, 61 + foot, 100, 39 + foot, 100)),
        ("polygon", None, (28, 16, 72, 16, 86 + hand, 50, 72 + hand, 52, 68, 34, 70, 56, 30, 56, 32, 34,
                           28 - hand, 52, 14 - hand, 50)),
        ("oval", _BARK, (32, 0, 68, 13)), ("oval", _SKIN, (35, 3, 65, 17)),
    ])  # fmt: skip


def house(width_m: float, storeys: int) -> Sprite:
    pitch = 76 / storeys
    windows: list[Shape] = [
        ("rect", _GLASS, (x, 24 + pitch * (storey + 0.15), x + 14, 24 + pitch * (storey + 0.6)))
        for storey in range(storeys)
        for x in (16, 43, 70)
    ]
    roof: Shape = ("polygon", (126, 82, 72), (0, 21, 14, 0, 86, 0, 100, 21))
    return Sprite(width_m, 3.6 * storeys, [("rect", None, (4, 20, 96, 100)), roof, *windows])


def _car(lamps: Colour) -> Sprite:
    return Sprite(1.85, 1.5, [
        ("rect", _DARK, (5, 76, 22, 100)), ("rect", _DARK, (78, 76, 95, 100)),
        ("polygon", None, (20, 0, 80, 0, 93, 38, 100, 48, 100, 84, 0, 84, 0, 48, 7, 38)),
        ("polygon", _GLASS, (24, 7, 76, 7, 85, 36, 15, 36)), ("rect", _DARK, (0, 76, 100, 86)),
        ("rect", lamps, (4, 49, 24, 60)), ("rect", lamps, (76, 49, 96, 60)),
        ("rect", _PALE, (39, 62, 61, 71)),
    ])  # fmt: skip


def _signal(lamp: Colour, top: float) -> Sprite:
    return Sprite(0.55, 3.6, [
        ("rect", (92, 96, 104), (38, 30, 62, 100)), ("rect", _DARK, (0, 0, 100, 36)),
        *(("oval", (72, 74, 82), (18, y, 82, y + 10)) for y in (2, 13, 24)),
        ("oval", lamp, (18, top, 82, top + 10)),
    ])  # fmt: skip


CAR_REAR, CAR_FRONT = _car(_RED), _car(_LAMP)
RED_LIGHT, GREEN_LIGHT = _signal(_RED, 2), _signal((70, 226, 130), 24)

# fmt: off
TREE = Sprite(4.6, 6.5, [
    ("rect", _BARK, (46, 55, 54, 100)), ("oval", _LEAF, (0, 26, 66, 72)), ("oval", _LEAF, (36, 22, 100, 70)),
    ("oval", _SUNLIT_LEAF, (14, 0, 82, 52)),
])
PINE = Sprite(3.6, 8.0, [
    ("rect", _BARK, (45, 80, 55, 100)), ("polygon", (42, 92, 64), (50, 22, 100, 86, 0, 86)),
    ("polygon", (54, 110, 72), (50, 0, 86, 56, 14, 56)),
])
CYCLIST = Sprite(1.8, 1.8, [
    ("oval", _DARK, (0, 62, 38, 100)), ("oval", (150, 152, 158), (5, 67, 33, 95)),
    ("oval", _DARK, (62, 62, 100, 100)), ("oval", (150, 152, 158), (67, 67, 95, 95)),
    ("polygon", _RED, (18, 82, 36, 54, 72, 50, 83, 81, 78, 82, 69, 57, 48, 84)),
    ("polygon", _DENIM, (30, 42, 44, 40, 60, 58, 52, 84, 44, 82, 48, 61)),
    ("polygon", None, (29, 45, 46, 13, 60, 17, 76, 47, 70, 50, 55, 31, 45, 48)),
    ("oval", _SKIN, (50, 0, 66, 16)),
])
DOG = Sprite(1.3, 0.9, [
    ("oval", None, (14, 26, 80, 68)), ("polygon", None, (18, 48, 34, 56, 20, 100, 11, 100)),
    ("polygon", None, (62, 54, 76, 48, 84, 100, 75, 100)), ("polygon", None, (0, 10, 24, 34, 17, 46)),
    ("polygon", None, (64, 34, 76, 6, 88, 8, 100, 24, 98, 33, 84, 35, 76, 56)),
    ("polygon", _DARK, (75, 0, 83, 8, 75, 24)),
])
DEER = Sprite(1.7, 1.6, [
    ("oval", None, (4, 36, 76, 66)), ("polygon", None, (8, 52, 26, 58, 14, 100, 8, 100)),
    ("polygon", None, (56, 56, 70, 52, 72, 100, 66, 100)), ("oval", _PALE, (0, 38, 11, 50)),
    ("polygon", None, (60, 42, 76, 14, 86, 14, 100, 26, 84, 30, 74, 56)),
    ("polygon", _BARK, (79, 16, 68, 0, 80, 8, 88, 0, 83, 16)),
])
BIRDS = Sprite(2.6, 1.6, [
    ("polygon", None, (x, y, x + 14, y + 9, x + 28, y, x + 14, y + 20))
    for x, y in ((0, 30), (24, 0), (36, 44), (66, 14), (72, 60), (12, 78))
])
CARTON = Sprite(1.1, 0.8, [
    ("rect", None, (0, 24, 76, 100)), ("polygon", (222, 186, 132), (0, 24, 24, 0, 100, 0, 76, 24)),
    ("polygon", (150, 112, 68), (76, 24, 100, 0, 100, 76, 76, 100)), ("rect", _PALE, (32, 24, 44, 58)),
])
MATTRESS = Sprite(2.2, 0.6, [
    ("polygon", None, (0, 56, 22, 0, 100, 10, 84, 66)),
    ("polygon", (128, 152, 192), (0, 56, 84, 66, 84, 100, 0, 90)),
    ("polygon", (98, 120, 160), (84, 66, 100, 10, 100, 44, 84, 100)),
])
BARRIER = Sprite(2.2, 1.2, [
    ("rect", _DARK, (8, 0, 14, 100)), ("rect", _DARK, (86, 0, 92, 100)), ("rect", _PALE, (0, 8, 100, 46)),
    *(("polygon", None, (x + 10, 8, x + 22, 8, x + 12, 46, x, 46)) for x in (1, 26, 51, 76)),
])
TYRE = Sprite(0.85, 0.85, [("oval", (24, 24, 28), (0, 0, 100, 100)), ("oval", None, (27, 27, 73, 73))])
BRANCH = Sprite(3.0, 0.9, [
    ("oval", _LEAF, (48, 0, 80, 62)), ("oval", _SUNLIT_LEAF, (68, 28, 100, 96)),
    ("polygon", None, (0, 78, 40, 62, 62, 22, 65, 30, 50, 64, 86, 62, 86, 72, 42, 82, 2, 100)),
])
PUDDLE = Sprite(3.6, 0.35, [
    ("oval", None, (0, 14, 72, 100)), ("oval", None, (34, 0, 100, 76)),
    ("oval", (214, 232, 244), (30, 34, 66, 54)),
])
ROCKS = Sprite(2.0, 0.8, [
    ("polygon", None, (0, 100, 8, 40, 32, 0, 56, 26, 66, 100)),
    ("polygon", (112, 104, 96), (52, 100, 64, 52, 86, 44, 100, 100)),
])
# fmt: on
