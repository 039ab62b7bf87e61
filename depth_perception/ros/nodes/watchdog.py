"""Faults of the stream as a whole, which no single frame shows."""

import time

from depth_perception.camera import Camera
from depth_perception.config import NodeConfig
from depth_perception.frame import Frame
from depth_perception.ros.diagnostics import FOREIGN_CLOCK_S, Diagnostics

_COMPARED_ROWS = 16
# The frame that compiles is late, and so may be one that waited for it.
_LATE_FROM_COMPILING = 2


class Watchdog:
    def __init__(self, diagnostics: Diagnostics, config: NodeConfig) -> None:
        self._diagnostics, self._config = diagnostics, config
        self._pixels, self._faults_in_a_row = b"", 0
        self._before: tuple[Camera, int] | None = None
        self._changed_at = self._result_at = time.monotonic()

    def judge(self, frame: Frame, latency_s: float) -> str | None:
        """Report on the stream. Return why a result that was just made must not be driven on, or None."""
        self._result_at, stamp_ns = time.monotonic(), frame.stamp_ns or 0
        camera, before_ns = self._before or (frame.camera, 0)
        self._before = (frame.camera, stamp_ns)
        if camera != frame.camera:
            size = f"{frame.camera.width}x{frame.camera.height}"
            self._diagnostics.notice(
                "camera", f"the camera changed to {size}, fx {frame.camera.fx:.0f}"
            )
        if 0 < stamp_ns < before_ns:
            back_s = (before_ns - stamp_ns) / 1e9
            self._diagnostics.notice(
                "time", f"time went back by {back_s:.1f} s, so tracking starts afresh"
            )
        fault, remedy = self._frozen(frame) or self._late(latency_s) or (None, None)
        self._faults_in_a_row = self._faults_in_a_row + 1 if fault else 0
        is_lasting = self._faults_in_a_row > _LATE_FROM_COMPILING
        self._diagnostics.warn("stream", f"{fault}: {remedy}" if is_lasting else None)
        self._diagnostics.warn("stamps", self._stamp_doubt(stamp_ns, before_ns, latency_s))
        return fault

    def is_starved(self) -> bool:
        return time.monotonic() - self._result_at > self._config.stale_after

    def _frozen(self, frame: Frame) -> tuple[str, str] | None:
        image = frame.rgb if frame.depth is None else frame.depth
        assert image is not None
        pixels = image[:: len(image) // _COMPARED_ROWS + 1].tobytes()
        if pixels != self._pixels:
            self._pixels, self._changed_at = pixels, self._result_at
        if 0 < self._config.frozen_after < self._result_at - self._changed_at:
            return (
                "the camera is frozen on one image",
                "restart its driver (for a simulator, set frozen_after to 0)",
            )
        return None

    def _late(self, latency_s: float) -> tuple[str, str] | None:
        if (limit := self._config.stale_after) < latency_s < FOREIGN_CLOCK_S:
            return (
                f"frames are {latency_s:.1f} s old, and stale_after is {limit:g} s",
                "lighten the load, or synchronise the camera's clock",
            )
        return None

    def _stamp_doubt(self, stamp_ns: int, before_ns: int, latency_s: float) -> str | None:
        if stamp_ns in (0, before_ns):
            kind = "repeat" if stamp_ns else "are zero"
            return f"stamps {kind}, so nothing is steadied or tracked: mend the camera driver"
        if not -self._config.stale_after < latency_s < FOREIGN_CLOCK_S:
            return (
                f"stamps are on another clock, {abs(latency_s):.0f} s off, so their age is unknown: "
                "set use_sim_time for a bag or a simulator"
            )
        return None
