"""Video files and webcams, through OpenCV."""

import functools
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from depth_perception.camera import Camera
from depth_perception.camera.intrinsics import HOW_TO_CALIBRATE
from depth_perception.config import SourceConfig
from depth_perception.errors import CalibrationError, InputError
from depth_perception.frame import Frame
from depth_perception.io.camera_choice import CameraChoice
from depth_perception.io.recordings.base import DEFAULT_RATE, Entry, Recording, Sample
from depth_perception.utils.arrays import Array
from depth_perception.utils.images import HEIF_SIGNATURE_BYTES, refuse_heif

_MOST_BAD_FRAMES_IN_A_ROW = 100
_EPOCH_NS = 10**9  # A stamp of zero would mean "no stamp".


class Video(Recording):
    def __init__(self, path: Path, config: SourceConfig, webcam: int | str | None = None) -> None:
        super().__init__(path, config)
        if webcam is None and path.is_file():
            # FFmpeg would open it, and give one of its tiles as the whole picture.
            with path.open("rb") as file:
                refuse_heif(file.read(HEIF_SIGNATURE_BYTES), str(path))
        self._choose_camera = CameraChoice(config)
        self._webcam = webcam
        self.is_endless = webcam is not None
        self.clock_offset_ns = 0 if self.is_endless else _EPOCH_NS
        capture = self._open()
        self.rate = rate if 0 < (rate := capture.get(cv2.CAP_PROP_FPS)) <= 1000 else DEFAULT_RATE
        self.length = count if (count := int(capture.get(cv2.CAP_PROP_FRAME_COUNT))) > 0 else None
        self._turns = int(capture.get(cv2.CAP_PROP_ORIENTATION_META)) // 90 % 4
        sides = [capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)]
        wide, tall = sides[::-1] if self._turns % 2 else sides
        self._pixel_aspect = wide / tall if min(sides) > 0 else 1.0
        capture.release()

    def entries(self, with_depth: bool, depth_leads: bool = False) -> Iterator[Entry]:
        capture = self._open()
        self._resources.callback(capture.release)
        count = failures = 0
        for index in itertools.count():
            ok, bgr = capture.read()
            failures = 0 if ok else failures + 1
            if failures > _MOST_BAD_FRAMES_IN_A_ROW:
                break
            if ok:
                count += 1
                stamp_ns = time.time_ns() if self.is_endless else self._stamp_ns(capture, index)
                yield Entry(f"{index:06d}", functools.partial(self._sample, bgr, stamp_ns))
        capture.release()
        # Some containers only estimate their length, to a frame or two.
        if self.length and count < self.length - 2:
            self.note(
                f"{self.path}: damaged or cut short; {count} of {self.length} frames could be read"
            )

    def _open(self) -> cv2.VideoCapture:
        # The decoders' own complaints would bury the one line that we print.
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        cv2.utils.logging.setLogLevel(0) if hasattr(cv2.utils, "logging") else cv2.setLogLevel(0)
        if self._webcam is None:
            capture = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
            cause = "not a bag, a picture or a video that can be decoded"
        else:
            capture = cv2.VideoCapture(self._webcam)
            cause = "no such webcam, or it is in use"
        if not capture.isOpened():
            raise InputError(f"{self.path}: {cause}")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        return capture

    def _stamp_ns(self, capture: cv2.VideoCapture, index: int) -> int:
        seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        return _EPOCH_NS + round((seconds if seconds > 0 else index / self.rate) * 1e9)

    def _sample(self, bgr: Array, stamp_ns: int) -> Sample:
        height, width = bgr.shape[:2]
        camera = self._choose_camera(
            width, height, self._no_camera, "", self._turns, lambda: self._pixel_aspect
        )
        rgb: Array = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
        return Sample(
            Frame(
                camera, rgb, stamp_ns=stamp_ns, frame_id=self.config.optical_frame or Frame.frame_id
            )
        )

    def _no_camera(self) -> Camera:
        raise CalibrationError(f"{self.path}: video carries no intrinsics: {HOW_TO_CALIBRATE}")
