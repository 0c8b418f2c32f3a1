"""What the PhysicalAI sets have in common: clip ids, and the front camera's view of a drive."""

import random
import uuid

import numpy as np
from PIL import Image

from drivehouse.ingest.synthetic import sprites
from drivehouse.ingest.synthetic.drawing import PAINTS, VIEW_M, Road, draw_road
from drivehouse.ingest.synthetic.motion import LANE_WIDTH_M, Drives, Maneuver, trace

CAMERA_NAME = "camera_front_wide_120fov"
IMAGE_SIZE = (640, 360)
# Pillow does not smooth edges, so frames are drawn larger and then reduced.
OVERSAMPLING = 2


def scene_ids(rng: np.random.Generator, count: int) -> list[str]:
    entropy = rng.bytes(16 * count)
    return [str(uuid.UUID(bytes=entropy[start : start + 16], version=4)) for start in range(0, 16 * count, 16)]


def road_of(drive: Drives) -> Road:
    """The road under a single drive, with a lane to change into where it needs one."""
    distance_m = np.arange(VIEW_M + 1)
    heading_rad = drive.road_heading_rad(distance_m)[0]
    shift_m, is_fast = drive.shift_m.item(), drive.speed_mps.item() > 20
    return Road(
        distance_m,
        *trace(distance_m, heading_rad),
        heading_rad,
        lanes_left=2 if shift_m > 0 or is_fast else 1,
        lanes_right=1 if shift_m < 0 else 0,
    )


def oversampled_view(drive: Drives, scene_id: str, *, has_traffic: bool = True) -> Image.Image:
    road, look = road_of(drive), int(scene_id[:8], 16)
    dice = random.Random(look + drive.speed_mps.item())
    maneuver = drive.maneuver.item()
    figures = []
    if maneuver in (Maneuver.STOP, Maneuver.STAND, Maneuver.PULL_AWAY):
        is_green = maneuver == Maneuver.PULL_AWAY
        light_m = 10 + (0 if is_green else drive.distance_m(np.array([6.0])).item())
        light = sprites.GREEN_LIGHT if is_green else sprites.RED_LIGHT
        figures.append(road.place(light, light_m, road.edges_m[1] - 0.8))
    elif has_traffic and dice.random() < 0.6:
        gap_m = drive.speed_mps.item() * dice.uniform(1.2, 2.2) + 8
        figures.append(road.place(sprites.CAR_REAR, gap_m, 0, dice.choice(PAINTS)))
    if has_traffic and dice.random() < 0.6:
        oncoming_m = road.lanes_left * LANE_WIDTH_M
        figures.append(road.place(sprites.CAR_FRONT, dice.uniform(14, 60), oncoming_m, dice.choice(PAINTS)))
    size = (IMAGE_SIZE[0] * OVERSAMPLING, IMAGE_SIZE[1] * OVERSAMPLING)
    return draw_road(road, figures, size, look=look, is_town=drive.speed_mps.item() <= 15)
