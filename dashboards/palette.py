"""One colour-blind-safe palette, Okabe and Ito's, in which a class keeps its colour on every page."""

from collections.abc import Iterable, Mapping

BLUE, SKY, GREEN, YELLOW = "#0072B2", "#56B4E9", "#009E73", "#D9C722"
ORANGE, VERMILION, PURPLE = "#E69F00", "#D55E00", "#CC79A7"
# In place of its black, greys that show on a light and on a dark page.
LIGHT_GREY, GREY, DARK_GREY = "#B5B9BF", "#8A8F98", "#62666E"
CYCLE = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, YELLOW)

# Left is cool and right is warm.
_MANEUVERS = {
    "straight": GREY,
    "curve_left": SKY,
    "curve_right": ORANGE,
    "turn_left": BLUE,
    "turn_right": VERMILION,
    "lane_change_left": GREEN,
    "lane_change_right": PURPLE,
    "stop": YELLOW,
    "stationary": LIGHT_GREY,
    "reverse": DARK_GREY,
}
MANEUVERS = tuple(_MANEUVERS)
CLASSES = {
    **_MANEUVERS,
    "easy": SKY,
    "hard": VERMILION,
    "debris": ORANGE,
    "vulnerable_road_user": VERMILION,
    "animal": GREEN,
    "vehicle": BLUE,
    "environment": SKY,
    "cross": VERMILION,
    "not_cross": BLUE,
    "not_sure": YELLOW,
    "tie": GREY,
    "not labelled": LIGHT_GREY,
    "maintainSpeed": GREY,
    "decreaseSpeed": YELLOW,
    "increaseSpeed": GREEN,
    "goStraight": GREY,
    "turnLeft": BLUE,
    "turnRight": VERMILION,
    "lane_left": GREEN,
    "lane_right": PURPLE,
    "wait": YELLOW,
    "class 1": BLUE,
    "class 2": YELLOW,
    "past": LIGHT_GREY,
    "future": VERMILION,
    "left candidate": GREEN,
    "right candidate": PURPLE,
    "this rule alone": VERMILION,
    "with other rules": LIGHT_GREY,
    "other": GREY,
    "none": GREY,
    "no class": LIGHT_GREY,
    "constant_velocity": GREY,
    "constant_turn_rate": LIGHT_GREY,
    "majority_class": GREY,
}


def colours_of(names: Iterable[str], cycle: tuple[str, ...] = CYCLE) -> Mapping[str, str]:
    """A class has its own colour. Other names take theirs in turn, so pass all that exist, not only those shown."""
    others = sorted(set(names) - set(CLASSES))
    return CLASSES | {name: cycle[position % len(cycle)] for position, name in enumerate(others)}
