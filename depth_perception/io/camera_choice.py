"""Which intrinsics an image gets: the user's calibration, their field of view, or its own."""

import dataclasses
from collections.abc import Callable

from depth_perception.camera import Camera
from depth_perception.camera.calibration import Calibration
from depth_perception.config import CameraConfig
from depth_perception.errors import CalibrationError
from depth_perception.io.topic_names import is_named_rectified


def is_rectified(config: CameraConfig, topic: str) -> bool:
    return is_named_rectified(topic) if config.rectified == "auto" else config.rectified == "true"


class CameraChoice:
    def __init__(self, config: CameraConfig, topic: str = "") -> None:
        self._hfov_deg = config.hfov_deg
        self._calibration = Calibration(config.calibration) if config.calibration else None
        self.rectified = is_rectified(config, topic)

    def __call__(
        self,
        width: int,
        height: int,
        own: Callable[[], Camera],
        frame: str = "",
        turns: int = 0,
        pixel_aspect: Callable[[], float] = lambda: 1.0,
    ) -> Camera:
        """`own` gives the input's camera or raises. `turns` were made to set the image upright.

        `pixel_aspect` gives a pixel's width over its height, in the upright image, or raises.
        """
        if self._calibration is None:
            if not self._hfov_deg:
                return own().fitted_to(width, height)
            camera = Camera.from_hfov(width, height, self._hfov_deg)
            return dataclasses.replace(camera, fy=camera.fx * pixel_aspect())
        camera = Camera.from_calibration(self._calibration, frame, self.rectified, (width, height))
        if (camera.width > camera.height) != (width > height):
            for _ in range(turns):
                camera = camera.turned_clockwise()
        # A calibration may have been made on the picture as a player shows it.
        if not camera.has_aspect_of(width, height) and camera.has_aspect_of(
            round(width * pixel_aspect()), height
        ):
            return camera.resized(width, height)
        try:
            return camera.fitted_to(width, height)
        except CalibrationError as error:
            raise CalibrationError(f"{self._calibration.path}: {error}") from error
