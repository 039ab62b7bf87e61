"""A wheeled robot that drives through a tiled room, and a backend that misjudges what it sees."""

import dataclasses
import functools

import cv2
import numpy as np

from benchmarks import tour
from benchmarks.course import misjudging
from depth_perception import Camera, Estimate, Pipeline
from depth_perception.backends import Stage
from depth_perception.geometry.poses import mounted_pose, rotation_pose

CAMERA = Camera.from_hfov(256, 192, 70)
MOUNT = mounted_pose(0.5, 12)
PERIOD_NS = 250_000_000
AHEAD, TURN, STAND = (0.075, 0.0), (0.0, 0.15), (0.0, 0.0)


@functools.cache
def drive(*moves):
    """Frames with true depth and poses, after each (metres, radians) in turn."""
    base, frames = np.eye(4), []
    base[0, 3] = -1.2
    for number, (metres, radians) in enumerate(moves, 4):
        step = rotation_pose([0, 0, radians])
        step[0, 3] = metres
        base = base @ step
        seen = tour.view(CAMERA, base @ MOUNT)
        frames.append(dataclasses.replace(seen, stamp_ns=number * PERIOD_NS))
    return frames


def straight(count=20):
    return drive(*[AHEAD] * 30)[:count]


def base_pose(frame):
    return frame.pose @ np.linalg.inv(MOUNT)


def with_poses(frames, poses):
    return [dataclasses.replace(f, pose=pose) for f, pose in zip(frames, poses, strict=True)]


def follow(frames, misjudge=lambda depth: 1.4 * depth, field="depth", lookup=None, **options):
    """The pipeline's results, when the network gives `misjudge` of each frame's true depth."""
    pipeline, results = Pipeline(misjudging(1), lookup=lookup, outputs=(), **options), []
    for frame in frames:
        unknown, sigma = (np.full(CAMERA.shape, each, np.float32) for each in (np.nan, 0.2))
        fields = {"depth": unknown, field: misjudge(frame.depth)}
        guess = Estimate(camera=CAMERA, rgb=frame.rgb, sigma=sigma, **fields)
        results.append(pipeline(dataclasses.replace(frame, depth=None), guess))
    return results


def error(result, frame):
    """The mean relative error of the depth."""
    return float(np.mean(np.abs(result.estimate.depth / frame.depth - 1)))


class Misjudging(Stage):
    """It knows the frames of `straight` by their colour, and puts them 1.4 times too far away."""

    def __call__(self, frame, before):
        true = min(straight(30), key=lambda each: cv2.norm(each.rgb, frame.rgb, cv2.NORM_L1))
        return before.guessed(depth=1.4 * true.depth)
