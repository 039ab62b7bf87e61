"""Recorded poses, made as bad as a cheap robot's odometry."""

from collections.abc import Sequence

import numpy as np

from depth_perception.geometry.poses import interpolate_poses, rotation_pose
from depth_perception.utils.arrays import Floats

RUNS = 4


def noisy_poses(poses: Sequence[Floats], stamps_ns: Sequence[int], run: int) -> list[Floats]:
    """The four runs are steps 2% long or short, with poses 20 ms early or late.

    Each step also errs by 2% on each axis, the heading drifts by 0.5 degrees a metre, and each pose
    jitters by 0.2 degrees about each axis.
    """
    random, seconds = np.random.default_rng(run), (np.array(stamps_ns) - stamps_ns[0]) / 1e9
    stretch, delay_s = (1.02, 0.98)[run % 2], (0.02, -0.02)[run // 2 % 2]
    places = np.interp(seconds + delay_s, seconds, np.arange(len(poses)))
    before = np.minimum(places.astype(int), len(poses) - 2)
    late = [
        interpolate_poses(*poses[n : n + 2], at - n) for n, at in zip(before, places, strict=True)
    ]
    up = -np.mean([pose[:3, 1] for pose in poses], axis=0)
    drift = np.radians(0.5) * random.choice([-1, 1]) * up / np.linalg.norm(up)
    position, travelled, noisy = late[0][:3, 3], 0.0, []
    for last, pose in zip([late[0], *late], late, strict=False):
        step = pose[:3, 3] - last[:3, 3]
        length = np.linalg.norm(step)
        travelled += length
        heading = rotation_pose(drift * travelled)
        position = position + heading[:3, :3] @ (
            stretch * step + random.normal(0, 0.02 * length, 3)
        )
        noisy.append(heading @ pose @ rotation_pose(random.normal(0, np.radians(0.2), 3)))
        noisy[-1][:3, 3] = position
    return noisy
