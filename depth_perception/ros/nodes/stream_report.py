"""What the diagnostics say of a camera's stream as a whole."""

from depth_perception.camera import Camera
from depth_perception.result import Result
from depth_perception.ros.diagnostics import Diagnostics

# The frame that compiles is late, and so may be one that waited for it.
_LATE_FROM_COMPILING = 2


class StreamReport:
    """It only tells the user. The pipeline decides whether the robot stops."""

    def __init__(self, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self._problems_in_a_row = 0
        self._previous: tuple[Camera, int] | None = None

    def update(self, result: Result) -> None:
        diagnostics, camera = self._diagnostics, result.frame.camera
        stamp_ns = result.frame.stamp_ns or 0
        previous_camera, previous_ns = self._previous or (camera, 0)
        self._previous = (camera, stamp_ns)
        if camera != previous_camera:
            size = f"{camera.width}x{camera.height}"
            diagnostics.notice("camera", f"the camera changed to {size}, fx {camera.fx:.0f}")
        if 0 < stamp_ns < previous_ns:
            back_s = (previous_ns - stamp_ns) / 1e9
            diagnostics.notice(
                "time", f"time went back by {back_s:.1f} s, so tracking starts afresh"
            )
        kind = "repeat" if stamp_ns else "are zero"
        text = f"stamps {kind}, so nothing is filtered or tracked: mend the camera driver"
        diagnostics.warn("stamps", text if stamp_ns in (0, previous_ns) else None)
        self._problems_in_a_row = self._problems_in_a_row + 1 if result.stream_problem else 0
        is_lasting = self._problems_in_a_row > _LATE_FROM_COMPILING
        diagnostics.warn("stream", result.stream_problem if is_lasting else None)
