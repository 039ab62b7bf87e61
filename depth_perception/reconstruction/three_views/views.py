"""A picture of the object with its silhouette and its place. The world has z along the turning axis."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.turning import rotate_depth, rotate_image
from depth_perception.camera.view import downsample
from depth_perception.geometry.poses import look_at_pose, transform_points
from depth_perception.geometry.voxels import Cube
from depth_perception.utils.arrays import Array, Bytes, Floats, Mask

AZIMUTHS_DEG = (0.0, 120.0, 240.0)
"""Of the three cameras: anticlockwise from above."""
CLOSE_UP_PX = 256
MIRROR = np.diag([1.0, -1, 1, 1])
_SIDES_IN_A_CLOSE_UP = 1.6


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    rgb: Bytes
    mask: Mask
    pose: Floats
    """world_from_camera."""
    depth: Floats | None = None
    """The truth, where it is known; NaN beside the object."""

    @property
    def projection(self) -> Floats:
        """(3, 4): a point of the world to column and row times depth, and depth."""
        return self.camera.matrix @ np.linalg.inv(self.pose)[:3]

    def close_up(self, cube: Cube) -> "View":
        """From the same spot, level, and framed on the cube, so that every object looks one size."""
        forward = np.subtract(cube.centre, self.pose[:3, 3])
        distance = float(np.linalg.norm(forward))
        pose = look_at_pose(self.pose[:3, 3], forward, [0, 0, 1])
        hfov = 2 * math.atan(_SIDES_IN_A_CLOSE_UP * cube.side / 2 / distance)
        camera = Camera.from_hfov(CLOSE_UP_PX, CLOSE_UP_PX, math.degrees(hfov))
        old_from_new = self.pose[:3, :3].T @ pose[:3, :3]
        # Warping takes no mean over pixels, so a far sharper picture is shrunk first.
        scale = min(1.5 * camera.fx / self.camera.fx, 1)
        modest = self.camera.resized(*(round(scale * side) for side in self.camera.shape[::-1]))

        rgb, cover = (
            rotate_image(
                downsample(image, *modest.shape[::-1]),
                modest,
                camera,
                old_from_new,
                cv2.INTER_LINEAR,
            )
            for image in (self.rgb, self.mask * np.uint8(255))
        )
        depth = None
        if self.depth is not None:
            depth = rotate_depth(self.depth, self.camera, camera, old_from_new)
        return View(camera, rgb, cover > 100, pose, depth)

    def project(self, points: Floats) -> tuple[Array, Array, Floats]:
        """Of (N, 3) points of the world: the nearest row and column in the picture, and the depth."""
        seen = transform_points(self.projection, points)
        pixels = np.rint(seen[:, 1::-1] / seen[:, 2:]).astype(int)
        rows, columns = pixels.clip(0, np.subtract(self.camera.shape, 1)).T
        return rows, columns, seen[:, 2]

    def depth_of(self, cube: Cube) -> float:
        return float(transform_points(np.linalg.inv(self.pose), np.array(cube.centre))[2])

    def mirrored(self) -> "View":
        """The view of a world whose y is reversed."""
        return View(
            replace(self.camera, cx=self.camera.width - 1 - self.camera.cx),
            cv2.flip(self.rgb, 1),
            self.mask[:, ::-1].copy(),
            MIRROR @ self.pose @ np.diag([-1.0, 1, 1, 1]),
            None if self.depth is None else cv2.flip(self.depth, 1),
        )
