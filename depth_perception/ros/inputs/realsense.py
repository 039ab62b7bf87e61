"""The node's input straight from a RealSense camera."""

import contextlib
import threading
from collections.abc import Callable

from rclpy.node import Node

from depth_perception.config import RealSenseConfig
from depth_perception.errors import ConfigError, InputError
from depth_perception.frame import Frame
from depth_perception.io import realsense
from depth_perception.ros.diagnostics import Diagnostics
from depth_perception.ros.transforms import Transforms

_RETRY_S = 0.5


class RealSenseInput:
    """Like `CameraTopics`. A thread reads the camera, and waits for it whenever it is gone."""

    def __init__(
        self,
        node: Node,
        diagnostics: Diagnostics,
        transforms: Transforms,
        deliver: Callable[[Callable[[], Frame]], None],
    ) -> None:
        self._node, self._diagnostics, self._deliver = node, diagnostics, deliver
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._settings: object = None

    def open(self, config: RealSenseConfig, with_depth: bool, with_pair: bool = False) -> None:
        if with_pair:
            raise ConfigError(
                "realsense_node reads no stereo pair: run stereo.launch.py on realsense2_camera's "
                "infra1 and infra2 topics"
            )
        realsense.sdk()
        settings = (
            config.serial,
            config.recording,
            config.width,
            config.height,
            config.fps,
            config.optical_frame,
        )
        if settings != self._settings:
            self.close()
            self._settings = settings
            self._stop.clear()
            self._thread = threading.Thread(
                target=self._read, args=(config,), name="realsense", daemon=True
            )
            self._thread.start()

    def close(self) -> None:
        self._stop.set()
        if self._thread is not None:
            self._thread.join()
        self._thread = self._settings = None

    def check(self) -> None:
        """The reading thread reports for itself."""

    def _now_ns(self) -> int:
        return self._node.get_clock().now().nanoseconds

    def _read(self, config: RealSenseConfig) -> None:
        while not self._stop.is_set():
            try:
                loads = realsense.stream(realsense.find_device(config), config, self._now_ns)
                with contextlib.closing(loads):
                    for load in loads:
                        if self._stop.is_set():
                            return
                        self._diagnostics.error("camera", None)
                        self._deliver(load)
            except (InputError, ValueError) as error:
                self._diagnostics.error("camera", str(error))
                self._stop.wait(_RETRY_S)
