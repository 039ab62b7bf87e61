"""OpenCV's thread pool belongs to the whole process, so only a command may size it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from depth_perception.io.recordings import Recording


def limit_opencv_threads(recording: "Recording", threads: int) -> None:
    """Where every core has a frame of its own, the pool would only spin."""
    import cv2

    from depth_perception.batch import share_cores

    workers, _ = share_cores(recording, threads)
    if workers > 1:
        cv2.setNumThreads(1)
