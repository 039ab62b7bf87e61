"""One object on a plain background."""

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.geometry.surface import depth_to_normals
from depth_perception.rendering.sensor_noise import smooth_noise
from depth_perception.utils.arrays import Bytes, Floats


def studio_picture(
    depth: Floats, camera: Camera, look: np.random.Generator, random: np.random.Generator
) -> Bytes:
    """`look` gives what the views of one object share: its paint, the lights and the backdrop."""
    covered = np.isfinite(depth)
    # Normals need neighbours, so the object is grown by a pixel.
    grown = cv2.dilate(np.nan_to_num(depth), np.ones((3, 3), np.uint8))
    grown = np.where(covered, depth, np.where(grown > 0, grown, np.float32(np.nan)))
    normals = np.nan_to_num(depth_to_normals(grown, camera)[covered])
    lights = look.normal([0, -0.4, -0.9], look.choice([0.15, 0.6]), (look.integers(1, 3), 3))
    facing = normals @ (lights / np.linalg.norm(lights, axis=1, keepdims=True)).T
    ambient, gloss = look.uniform(0.1, 0.6), look.choice([0, 0, 0.3])
    brightness = (
        ambient + (1 - ambient) * facing.clip(0).mean(1) + gloss * facing[:, 0].clip(0) ** 20
    )
    paints = look.uniform(look.choice([0.2, 0.9]), 1, (2, 3)) * look.uniform(70, 200, (2, 1))
    pattern = smooth_noise(camera.shape, look.uniform(2, 20), random)[covered] * look.uniform(1, 6)
    blend = look.choice([0, 0, 0.3, 1]) * (1 + np.tanh(pattern))[:, None] / 2
    colours = (paints[0] + blend * (paints[1] - paints[0])) * brightness[:, None]
    image = np.full((*camera.shape, 3), look.uniform(242, 255), np.uint8)
    image[covered] = (colours + random.normal(0, look.uniform(0, 3), colours.shape)).clip(0, 225)
    return cv2.GaussianBlur(image, (3, 3), look.uniform(0.2, 0.7))
