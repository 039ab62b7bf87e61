"""Pictures to an MPEG-4 file."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from depth_perception.errors import OutputError
from depth_perception.utils.arrays import Bytes


@contextlib.contextmanager
def writing_video(
    path: Path, rate: float, size: tuple[int, int]
) -> Iterator[Callable[[Bytes], None]]:
    """Yield a function that adds an RGB picture, resized to `size`, which is width and height."""
    name, written = str(path.resolve()), 0
    video = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*"mp4v"), round(rate, 2), size)

    def add(picture: Bytes) -> None:
        nonlocal written
        video.write(cv2.cvtColor(cv2.resize(picture, size), cv2.COLOR_RGB2BGR))
        written += 1

    try:
        if not video.isOpened():
            raise OutputError(f"{path}: OpenCV cannot write MPEG-4 here")
        yield add
    finally:
        video.release()
    # OpenCV does not report a write that fails.
    if (readable := _count_frames(name)) != written:
        raise OutputError(
            f"{path}: cannot write: {readable} of {written} frames arrived; is the disk full?"
        )


def _count_frames(name: str) -> int:
    video = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
    try:
        return sum(iter(video.grab, False))
    finally:
        video.release()
