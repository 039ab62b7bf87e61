"""Lens augmentation: an RGB-D frame as another camera at the same spot would have seen it.

Turning and zooming about the optical centre is a homography, so the new depth is exact.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.turning import rotate_depth, rotate_image
from depth_perception.camera.view import downsample
from depth_perception.geometry.surface import unit_vectors
from depth_perception.utils.arrays import Array, Bytes, Floats

_MOST_UPSAMPLING = 1.4


@dataclass(frozen=True)
class Scene:
    """A pinhole frame with its targets, which share `map_camera`."""

    camera: Camera
    rgb: Bytes
    map_camera: Camera
    depth: Floats
    normals: Array
    """Of any float type: scenes that are kept use half precision."""
    labels: Bytes
    is_exact: bool = False
    """Whether the depth is rendered. A sensor's is blurred and misplaced at edges."""

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self.rgb, self.depth, self.normals, self.labels))


@dataclass(frozen=True)
class Lens:
    """The new camera. `stretch` lengthens the scene along z and the focal length with it.

    That leaves the picture as it is, and gives wide lenses, which the data does not have.
    """

    camera: Camera
    rotation: Floats  # new optical axes to old; a mirror too
    stretch: float = 1.0


def zoomed_lens(source: Camera, width: int, height: int, zoom: float) -> Lens:
    """Straight ahead. At zoom 1 the view is the largest of its shape that the source fills."""
    focal = zoom * max(width * source.fx / source.width, height * source.fy / source.height)
    cx = (width - 1) / 2 + focal * (source.cx - (source.width - 1) / 2) / source.fx
    cy = (height - 1) / 2 + focal * (source.cy - (source.height - 1) / 2) / source.fy
    return Lens(Camera(width, height, focal, focal, cx, cy), np.eye(3))


def random_lens(
    source: Camera, width: int, height: int, random: np.random.Generator, strong_share: float
) -> Lens:
    """Near the source's own lens; or, for a share of the draws, from wide to 3x, turned and rolled.

    A small source is zoomed less, since the view would be a blur.
    """
    strong = random.random() < strong_share
    if strong:
        sharpest = source.fx / zoomed_lens(source, width, height, 1.0).camera.fx
        longest = min(max(_MOST_UPSAMPLING * sharpest, 1.3), 3.0)
        zoom = math.exp(random.uniform(math.log(0.85), math.log(longest)))
    else:
        zoom = max(random.uniform(0.92, 1.25), 1.0)
    camera = zoomed_lens(source, width, height, zoom).camera
    if strong:
        camera = replace(
            camera,
            cx=(width - 1) / 2 + random.normal(0, 0.02 * width),
            cy=(height - 1) / 2 + random.normal(0, 0.02 * height),
        )
    spare_yaw = math.atan(source.width / 2 / source.fx) - math.atan(width / 2 / camera.fx)
    spare_pitch = math.atan(source.height / 2 / source.fy) - math.atan(height / 2 / camera.fy)
    overhang = math.radians(4 if strong else 1.5)
    pitch, yaw = (random.uniform(-1, 1) * (abs(s) + overhang) for s in (spare_pitch, spare_yaw))
    roll = math.radians(random.normal(0, random.choice([5, 5, 20]) if strong else 1.5))
    rotation: Array = cv2.Rodrigues(np.array([pitch, yaw, roll]))[0]
    if random.random() < 0.5:
        rotation = rotation @ np.diag([-1.0, 1, 1])
    stretch = 1.0
    # Only to widen: a close crop at an ordinary focal length teaches that all soft pictures are near.
    if zoom <= 1 and random.random() < 0.15:
        stretch = random.uniform(0.45, 0.8)
    return Lens(camera, rotation, stretch)


def view_through(scene: Scene, lens: Lens, map_width: int, map_height: int) -> Scene:
    """The scene through `lens`. Outside the source, depth is NaN and the label 0."""
    map_camera = lens.camera.resized(map_width, map_height)

    map_turn = (scene.map_camera, map_camera, lens.rotation)

    def warp_map(image: Array, outside: float) -> Array:
        return rotate_image(image, *map_turn, cv2.INTER_NEAREST, borderValue=[outside] * 3)

    # Warp at the source's own sharpness, then shrink the way inference does.
    scale = max(scene.camera.fx / lens.camera.fx, 1.0)
    large = lens.camera.resized(round(lens.camera.width * scale), round(lens.camera.height * scale))
    rgb = rotate_image(
        scene.rgb,
        scene.camera,
        large,
        lens.rotation,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REFLECT,
    )
    turn = (lens.rotation * [1, 1, 1 / lens.stretch]).astype(np.float32)

    def stretched(camera: Camera) -> Camera:
        return replace(camera, fx=camera.fx * lens.stretch, fy=camera.fy * lens.stretch)

    return Scene(
        camera=stretched(lens.camera),
        rgb=downsample(rgb, lens.camera.width, lens.camera.height),
        map_camera=stretched(map_camera),
        depth=rotate_depth(scene.depth, *map_turn, smooth=True) * np.float32(lens.stretch),
        normals=unit_vectors(warp_map(scene.normals.astype(np.float32), math.nan) @ turn),
        labels=warp_map(scene.labels, 0),
        is_exact=scene.is_exact,
    )
