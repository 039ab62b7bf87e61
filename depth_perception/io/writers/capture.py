"""Frames worth training on, saved as a standard folder."""

from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from skimage.measure import blur_effect

from depth_perception.camera.view import downsample
from depth_perception.config import CaptureConfig
from depth_perception.errors import InputError
from depth_perception.frame import Frame
from depth_perception.io.writers.folder import FolderWriter
from depth_perception.utils.arrays import Array

_JUDGED_WIDTH = 320
_THUMBNAIL = (32, 24)
_REMEMBERED = 200


class FrameKeeper:
    """The folder is whole after every frame, so a capture may be cut off at any time."""

    def __init__(self, out: Path, config: CaptureConfig) -> None:
        self._folder, self._config = FolderWriter(out), config
        self._thumbnails: deque[Array] = deque(maxlen=_REMEMBERED)
        self._to_skip = 0
        self.first_error = ""
        self.dropped: Counter[str] = Counter()

    @property
    def kept(self) -> int:
        return self._folder.count

    def offer(self, load: Callable[[], Frame]) -> None:
        """Keep one frame in `every`. When that one is unfit, the next takes its place."""
        if self._to_skip:
            self._to_skip -= 1
            return
        try:
            fault = self._keep(load().rectified())
        except InputError as error:
            fault, self.first_error = "unreadable", self.first_error or str(error)
        if fault:
            self.dropped[fault] += 1
        else:
            self._to_skip = self._config.every - 1

    def _keep(self, frame: Frame) -> str | None:
        """Save the frame, or say why not."""
        config, camera = self._config, frame.camera
        if frame.rgb is None or frame.depth is None:
            return "unpaired"
        if not self._folder.takes(camera):
            return "from another camera"
        if np.isfinite(frame.depth).mean() < config.min_coverage:
            return "mostly empty"
        size = (_JUDGED_WIDTH, max(round(_JUDGED_WIDTH * camera.height / camera.width), 1))
        grey = downsample(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY), *size)
        if not blur_effect(grey) <= config.max_blur:
            return "blurred"
        thumbnail = downsample(grey, *_THUMBNAIL).astype(np.float32)
        # A change of exposure makes no new view.
        thumbnail = (thumbnail - thumbnail.mean()) / (thumbnail.std() + 1)
        if any(np.abs(thumbnail - each).mean() < config.min_change for each in self._thumbnails):
            return "duplicate"

        self._folder.add(camera, frame.rgb, depth=frame.depth)
        self._thumbnails.append(thumbnail)
        return None
