"""Seeded synthetic drives with known speeds and curvatures, so that every way to write them is exact."""

import math
from dataclasses import dataclass, replace

import numpy as np

RATE_HZ, POINTS = 4, 12


@dataclass(frozen=True)
class Drives:
    actions: np.ndarray  # (drives, points, 2): speed and curvature, each held for one step.

    @property
    def ids(self):
        return [f"s{n:03d}" for n in range(len(self.actions))]

    @property
    def poses(self):
        poses = np.zeros((*self.actions.shape[:2], 3))
        for drive, actions in enumerate(self.actions):
            x = y = heading = 0
            for step, (speed, curvature) in enumerate(actions):
                x, y = x + speed / RATE_HZ * math.cos(heading), y + speed / RATE_HZ * math.sin(heading)
                heading += curvature * speed / RATE_HZ
                poses[drive, step] = x, y, heading
        return poses

    @property
    def xy(self):
        return self.poses[..., :2]

    def at_rate(self, rate_hz):
        known_s, wanted_s = np.arange(POINTS + 1) / RATE_HZ, np.arange(1, POINTS * rate_hz / RATE_HZ + 1) / rate_hz
        return np.array([[np.interp(wanted_s, known_s, [0, *axis]) for axis in xy.T] for xy in self.xy]).swapaxes(1, 2)

    def columns(self, field, paths=None):
        return {"scene_id": self.ids, field: self.xy if paths is None else paths}

    def guessed(self, seed, doubt=1.0):
        """A model that errs in speed and curvature. At a doubt of 1 it is about as good as real planners."""
        rng = np.random.default_rng([seed, 1])
        errors = rng.normal(0, (1.2 * doubt, 0.008 * doubt), (len(self.actions), 1, 2))
        return replace(self, actions=self.actions + errors)


def drives(count=40, seed=0):
    rng = np.random.default_rng(seed)
    speeds = rng.uniform(4, 16, (count, 1)) + rng.normal(0, 0.8, (count, 1)) * np.arange(POINTS) / RATE_HZ
    return Drives(np.stack([speeds, np.repeat(rng.normal(0, 0.015, (count, 1)), POINTS, axis=1)], axis=-1))


def errors_m(predicted, truth):
    """The ADE of each path."""
    return np.linalg.norm(predicted - truth, axis=-1).mean(axis=-1)
