"""The robot's own body in the camera's view."""

from pathlib import Path

import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.rectification import rectifier
from depth_perception.camera.view import resize_nearest
from depth_perception.config import RobotConfig
from depth_perception.errors import ConfigError, InputError
from depth_perception.utils.arrays import Floats, Mask
from depth_perception.utils.images import read_mask


class RobotBody:
    def __init__(self, config: RobotConfig) -> None:
        self._path, self._masks = config.mask, dict[Camera, Mask]()
        try:
            self._picture = read_mask(Path(config.mask).expanduser()) if config.mask else None
        except InputError as error:
            raise ConfigError(f"robot.mask {error}") from error
        try:
            boxes = [
                part.replace(",", " ").split() for part in config.boxes.split(";") if part.strip()
            ]
            self._boxes = np.array(boxes, np.float32).reshape(len(boxes), 2, 3)
            if not (self._boxes[:, 0] < self._boxes[:, 1]).all():
                raise ValueError
        except ValueError:
            raise ConfigError(
                f"robot.boxes is {config.boxes!r}: write xmin ymin zmin xmax ymax zmax; ..."
            ) from None

    def in_image(self, camera: Camera) -> Mask:
        """The mask, which was drawn on `camera`'s own image, as it lies on the rectified one."""
        if (mask := self._masks.get(camera)) is None:
            mask = np.zeros(camera.shape, bool)
            if self._picture is not None:
                if not camera.has_aspect_of(*self._picture.shape[::-1]):
                    raise ConfigError(
                        f"robot.mask {self._path} has not the aspect ratio of the "
                        f"{camera.width}x{camera.height} image"
                    )
                mask = resize_nearest(self._picture, camera)
            mask = rectifier(camera).nearest(mask)
            self._masks = {camera: mask}
        return mask

    def in_boxes(
        self, depth: Floats, x: Floats, y: Floats, base_from_optical: Floats
    ) -> Mask | bool:
        """Which of (h, w) depths, along the slopes `x` and `y`, end inside the robot."""
        if not len(self._boxes):
            return False
        with np.errstate(invalid="ignore"):
            axes = [
                depth * (a * x + (b * y + c)[:, None]) + d
                for a, b, c, d in base_from_optical[:3].astype(np.float32)
            ]
        return self.contains(np.array(axes))

    def contains(self, points: Floats) -> Mask:
        """Which of (3, ...) points, in metres in the base frame, are inside the robot."""
        inside = np.zeros(points.shape[1:], bool)
        for low, high in self._boxes.reshape(-1, 2, 3, *[1] * inside.ndim):
            inside |= ((points >= low) & (points <= high)).all(axis=0)
        return inside
