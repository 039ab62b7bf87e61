"""Which intrinsics an image gets: the user's calibration, their field of view, or its own."""

from collections.abc import Callable

from depth_perception.camera import Camera
from depth_perception.camera.calibration import Calibration
from depth_perception.config import CameraConfig
from depth_perception.errors import CalibrationError
from depth_perception.io.topic_names import is_named_rectified


class CameraChoice:
    def __init__(self, config: CameraConfig, topic: str = "") -> None:
        self._hfov_deg = config.hfov_deg
        self._calibration = Calibration(config.calibration) if config.calibration else None
        self.rectified = (
            is_named_rectified(topic) if config.rectified == "auto" else config.rectified == "true"
        )

    def __call__(
        self, width: int, height: int, own: Callable[[], Camera], frame: str = "", turns: int = 0
    ) -> Camera:
        """`own` gives the input's camera or raises. `turns` were made to set the image upright."""
        if self._calibration is None:
            if self._hfov_deg:
                return Camera.from_hfov(width, height, self._hfov_deg)
            return own().fitted_to(width, height)
        camera = Camera.from_calibration(self._calibration, frame, self.rectified, (width, height))
        if (camera.width > camera.height) != (width > height):
            for _ in range(turns):
                camera = camera.turned_clockwise()
        try:
            return camera.fitted_to(width, height)
        except CalibrationError as error:
            raise CalibrationError(f"{self._calibration.path}: {error}") from error
