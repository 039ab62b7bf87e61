"""Which calibration a stereo pair gets: the user's files, their field of view, or its own."""

from collections.abc import Callable

from depth_perception.camera import Camera
from depth_perception.camera.calibration import Calibration, RawIntrinsics
from depth_perception.camera.stereo import RectifiedView, StereoRig
from depth_perception.camera.stereo_calibration import RawPair, pinhole_intrinsics, read_pair
from depth_perception.config import CameraConfig
from depth_perception.errors import ConfigError
from depth_perception.io.camera_choice import is_rectified


class RigChoice:
    def __init__(self, config: CameraConfig, left_topic: str = "", right_topic: str = "") -> None:
        if config.right_calibration and not config.calibration:
            raise ConfigError("right_calibration needs the left camera's file too (calibration)")
        self._config = config
        self._left, self._right = (
            Calibration(path) if path else None
            for path in (config.calibration, config.right_calibration)
        )
        self._rectified = is_rectified(config, left_topic), is_rectified(config, right_topic)

    def __call__(
        self, size: tuple[int, int], own: Callable[[], RawPair], own_name: str, frame: str = ""
    ) -> StereoRig:
        """`own` gives the input's calibration or raises, and `own_name` says where that is from."""
        if self._left is not None:
            name = " and ".join(str(file.path) for file in (self._left, self._right) if file)
            name += "" if self._right else " (with no right_calibration)"
            raws = read_pair(self._left, self._right, frame)
        elif self._config.hfov_deg:
            name, raws = "hfov_deg", (self._by_field_of_view(size),) * 2
        else:
            name, raws = own_name, own()
        return StereoRig.from_raw(*raws, size, self._rectified, self._config.baseline_m, name)

    def left_view(self, size: tuple[int, int], own: Callable[[], RawIntrinsics]) -> RectifiedView:
        """For a pair that was matched elsewhere."""
        if self._left is not None:
            with self._left.naming_the_file():
                raw = self._left.intrinsics("")
        else:
            raw = self._by_field_of_view(size) if self._config.hfov_deg else own()
        return RectifiedView.from_raw(raw, self._rectified[0], size)

    def _by_field_of_view(self, size: tuple[int, int]) -> RawIntrinsics:
        return pinhole_intrinsics(Camera.from_hfov(*size, self._config.hfov_deg))
