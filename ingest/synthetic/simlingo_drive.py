"""How the expert drives one synthetic CARLA route, and what its camera sees. Left-handed: y points right."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from drivehouse.ingest.synthetic import sprites
from drivehouse.ingest.synthetic.carla_routes import Routes, distance_m
from drivehouse.ingest.synthetic.drawing import PAINTS, VIEW_M, Road, draw_road
from drivehouse.ingest.synthetic.motion import LANE_WIDTH_M, Floats, smoothstep, trace

_IMAGE_SIZE = (384, 192)
_ROAD_STEP_M = 0.25
_SWERVE_M, _OBSTACLE_M, _RETURN_M = 11.0, 14.0, 20.0  # from where the expert waited


@dataclass(frozen=True)
class ExpertDrive:
    # One row for each sample of the road.
    road_m: Floats
    road_heading_rad: Floats
    lane_xy_m: Floats
    shifted_xy_m: Floats  # the lane, but for the bypass
    # One row for each frame.
    speed_mps: Floats
    distance_m: Floats
    position_m: Floats
    heading_rad: Floats
    obstacle_m: float | None

    def ahead_m(self, ahead_m: Floats, *, is_shifted: bool, frames: slice = slice(None)) -> Floats:
        """(frames, points, 2): the route at these distances ahead, in the ego frame of each frame."""
        along_m = self.distance_m[frames, None] + ahead_m
        line_m = self.shifted_xy_m if is_shifted else self.lane_xy_m
        dx_m, dy_m = (
            np.interp(along_m, self.road_m, line_m[:, axis]) - self.position_m[frames, axis, None] for axis in (0, 1)
        )
        cos, sin = np.cos(self.heading_rad[frames, None]), np.sin(self.heading_rad[frames, None])
        return np.stack([cos * dx_m + sin * dy_m, cos * dy_m - sin * dx_m], axis=-1)


def expert_drive(route: Routes, frames: int) -> ExpertDrive:
    """`route` holds a single route."""
    go_frame = route.bypass_go.item()
    speed_mps = route.speed_mps(max(frames, go_frame + 1))[0]
    driven_m = distance_m(speed_mps)
    road_m = np.arange(0, driven_m[-1] + VIEW_M + 1, _ROAD_STEP_M)
    road_heading_rad = route.heading_rad(road_m)[0]
    lane_xy_m = np.column_stack(trace(road_m, road_heading_rad))

    has_bypass, past_wait_m = route.bypass_end.item() > 0, road_m - driven_m[go_frame]
    swerve = has_bypass * (smoothstep(past_wait_m / _SWERVE_M) - smoothstep((past_wait_m - _RETURN_M) / 18))
    right_m = swerve * LANE_WIDTH_M * (2 * route.bypass_side.item() - 1)
    shifted_xy_m = lane_xy_m + right_m[:, None] * np.column_stack([-np.sin(road_heading_rad), np.cos(road_heading_rad)])
    heading_rad = road_heading_rad + np.arctan(np.gradient(right_m, _ROAD_STEP_M))
    return ExpertDrive(
        road_m=road_m,
        road_heading_rad=road_heading_rad,
        lane_xy_m=lane_xy_m,
        shifted_xy_m=shifted_xy_m,
        speed_mps=speed_mps[:frames],
        distance_m=driven_m[:frames],
        position_m=np.column_stack([np.interp(driven_m[:frames], road_m, axis) for axis in shifted_xy_m.T]),
        heading_rad=np.interp(driven_m[:frames], road_m, heading_rad),
        obstacle_m=float(driven_m[go_frame]) + _OBSTACLE_M if has_bypass else None,
    )


def front_view(route: Routes, drive: ExpertDrive, frame: int, look: int) -> Image.Image:
    ahead_m = np.arange(0, VIEW_M + 1, 2)
    along_m = drive.distance_m[frame] + ahead_m
    x_m, right_m = drive.ahead_m(ahead_m, is_shifted=False, frames=slice(frame, frame + 1))[0].T
    leftward_rad = drive.heading_rad[frame] - np.interp(along_m, drive.road_m, drive.road_heading_rad)
    is_two_way = route.bypass_scenario.item() % 2 == 1
    road = Road(along_m, x_m, -right_m, leftward_rad, lanes_left=1 if is_two_way else 2, lanes_right=1)
    figures = []
    if drive.obstacle_m is not None and along_m[0] < drive.obstacle_m < along_m[-1]:
        is_parked_car = route.bypass_scenario.item() >= 2
        sprite = sprites.CAR_REAR if is_parked_car else sprites.BARRIER
        figures.append(road.place(sprite, drive.obstacle_m, 0, PAINTS[0]))
    # Pillow does not smooth edges, so the frame is drawn larger and then reduced.
    size = (2 * _IMAGE_SIZE[0], 2 * _IMAGE_SIZE[1])
    return draw_road(road, figures, size, look=look, is_town="Town12" in route.names[0]).reduce(2)
