"""Stereo pairs whose disparities are known exactly: of panels that face the camera, and of boxes."""

import cv2
import numpy as np

from benchmarks.driving.stereo_scenes import mottling
from depth_perception import Camera, Frame
from depth_perception.geometry.poses import mounted_pose
from depth_perception.io.messages.standard import (
    DISPARITY_IMAGE,
    Message,
    camera_info_message,
    image_message,
)
from depth_perception.rendering.scene import render

CAMERA = Camera(640, 480, 400.0, 400.0, 319.5, 239.5)
BASELINE_M = 0.1
FOCAL_BASELINE = CAMERA.fx * BASELINE_M
EVERYWHERE = (-640, 0, 1280, 480)
_WIDTH, _ORIGIN = 1920, 640


def mottled(seed, grain=1.5, contrast=35):
    noise = np.random.default_rng(seed).standard_normal((CAMERA.height, _WIDTH), np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), grain)
    return 120 + smooth * (contrast / smooth.std())


def striped(period, contrast=50):
    line = 120 + contrast * np.tanh(3 * np.sin(2 * np.pi * np.arange(_WIDTH) / period))
    return np.tile(line.astype(np.float32), (CAMERA.height, 1))


def tiled(period):
    return np.tile(mottled(9)[:, :period], (1, _WIDTH // period + 1))[:, :_WIDTH]


def blank(level=150):
    return np.tile(level + np.linspace(-20, 20, _WIDTH, dtype=np.float32), (CAMERA.height, 1))


def pair(*panels, noise=2.0, seed=0):
    """Grey left and right images. A panel is (texture, disparity, box in the left image), far first."""
    random, images = np.random.default_rng(seed), []
    for side, gain in enumerate((1.0, 0.85)):
        image = np.zeros(CAMERA.shape, np.float32)
        for texture, disparity, (left, top, right, bottom) in panels:
            shift = np.array([[1, 0, -_ORIGIN - side * disparity], [0, 1, 0]], float)
            seen = cv2.warpAffine(texture, shift, CAMERA.shape[::-1])
            start, end = (max(round(edge - side * disparity), 0) for edge in (left, right))
            image[top:bottom, start:end] = seen[top:bottom, start:end]
        noisy = gain * image + noise * random.standard_normal(image.shape, np.float32)
        images.append(noisy.clip(0, 255).round().astype(np.uint8))
    return images


def frame_of(left, right, **fields):
    return Frame(CAMERA, left, right=right, **{"baseline_m": BASELINE_M, **fields})


def turn(*degrees):
    return cv2.Rodrigues(np.radians(degrees))[0]


# Each lens has its own distortion and intrinsics, and is turned by its CameraInfo's R.
LENSES = (
    (Camera(640, 480, 470, 472, 325, 236, distortion=(-0.2, 0.05, 0, 0, 0)), turn(1.0, 1.5, -0.5)),
    (Camera(640, 480, 466, 467, 311, 246, distortion=(-0.16, 0.03, 0, 0, 0)), turn(-1, -0.5, 1)),
)


def as_taken(image, lens, rotation):
    """What that lens saw, if rectifying it to `CAMERA` gives `image`."""
    pixels = np.mgrid[:480, :640][::-1].reshape(2, -1).T[:, None].astype(np.float32)
    where = cv2.undistortPoints(
        pixels, lens.matrix, np.array(lens.distortion), R=rotation, P=CAMERA.matrix
    )
    return cv2.remap(image, where.reshape(480, 640, 2), None, cv2.INTER_LINEAR)


def raw_info(header, side):
    lens, rotation = LENSES[side]
    info = camera_info_message(header, lens)
    projection = camera_info_message(header, CAMERA, side * BASELINE_M).fields["p"]
    info.fields.update(r=rotation.ravel(), p=projection)
    return info


def disparity_message(header, disparity, **fields):
    stated = {"f": CAMERA.fx, "t": BASELINE_M, "min_disparity": 0.0, "max_disparity": 63.0}
    image = image_message(header, disparity.astype(np.float32))
    return Message(DISPARITY_IMAGE, header=header, image=image, **(stated | fields))


def seen_from(solids, mount, baseline_m=BASELINE_M, contrast=30, blank=(), ahead=0.0, **fields):
    """A frame of mottled `solids`, and its true depth. Those numbered in `blank` have no texture."""
    random, views = np.random.default_rng(0), []
    for side in range(2):
        pose = mounted_pose(*mount)
        pose[:3, 3] += side * baseline_m * pose[:3, 0] + [ahead, 0, 0]
        depth, solid = render(solids, CAMERA, pose)
        texture = contrast * mottling(CAMERA, pose, depth) * ~np.isin(solid, blank)
        image = 100 + 40 * (solid % 2) + texture + 1.5 * random.standard_normal(CAMERA.shape)
        views.append((image.clip(0, 255).astype(np.uint8), depth))
    return frame_of(views[0][0], views[1][0], baseline_m=baseline_m, **fields), views[0][1]
