"""A camera's messages to a `Frame`, for live topics and bags alike."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.intrinsics import HOW_TO_CALIBRATE
from depth_perception.camera.rectification import rectifier
from depth_perception.camera.view import resize_nearest
from depth_perception.config import CameraConfig
from depth_perception.errors import CalibrationError, ConfigError, InputError, TransformError
from depth_perception.frame import Frame
from depth_perception.geometry.poses import TransformLookup, pose_matrix
from depth_perception.geometry.registration import register_depth
from depth_perception.io.camera_choice import CameraChoice
from depth_perception.io.messages.codec import message_to_depth, message_to_mask, message_to_rgb
from depth_perception.io.messages.standard import info_to_camera, stamp_ns
from depth_perception.utils.arrays import Floats


@dataclass(frozen=True)
class Topics:
    image: str = ""
    camera_info: str = ""
    depth: str = ""
    depth_camera_info: str = ""
    distrust: str = ""


@dataclass(frozen=True)
class Capture:
    """The messages of one moment, still encoded. Any may be missing."""

    image: Any = None
    camera_info: Any = None
    depth: Any = None
    depth_camera_info: Any = None
    distrust: Any = None
    image_frame_id: str | None = None
    """Of the colour stream, once known; for the moments that have no colour image."""


class FrameAssembler:
    def __init__(self, config: CameraConfig, topics: Topics, lookup: TransformLookup) -> None:
        self._config, self._topics, self._lookup = config, topics, lookup
        self._choose_camera = CameraChoice(config, topics.image)
        self._choose_depth_camera = CameraChoice(config, topics.depth)
        try:
            given = config.depth_to_color.replace(",", " ").strip("[] ").split()
            self._colour_from_depth = pose_matrix(given) if given else None
        except ValueError as error:
            raise ConfigError(f"depth_to_color: {error}") from error

    def __call__(self, capture: Capture) -> Frame:
        """Depth is brought into the colour camera; with no colour it stays in its own."""
        if capture.image is None:
            frame = self._depth_frame(capture)
            # The mask is drawn on the colour image, and fits only depth that is aligned to that.
            if capture.image_frame_id in (None, frame.frame_id):
                frame = self._add_distrust(frame, capture)
        else:
            frame = self._add_distrust(self._colour_frame(capture), capture)
            if capture.depth is not None:
                frame = self.add_depth(frame, capture)
        return dataclasses.replace(
            frame, frame_id=self._config.optical_frame or frame.frame_id or Frame.frame_id
        )

    def add_depth(self, frame: Frame, capture: Capture) -> Frame:
        """`frame` with the capture's depth in its camera; rectified, if that took registration."""
        depth = message_to_depth(capture.depth, self._topics.depth, self._config.depth_scale)
        height, width = depth.shape
        own = self._depth_camera(capture, width, height) if capture.depth_camera_info else None
        depth_frame_id = frame_id_of(capture.depth)
        same_place = self._colour_from_depth is None and depth_frame_id == frame.frame_id
        if same_place and (own is None or _same_view(own, frame.camera)):
            if not frame.camera.has_aspect_of(width, height):
                raise self._unaligned(f"it is {width}x{height}, of another aspect ratio")
            return dataclasses.replace(frame, depth=resize_nearest(depth, frame.camera))
        if own is None:
            raise self._unaligned(f"no CameraInfo has come on {self._topics.depth_camera_info}")
        if self._colour_from_depth is not None:
            pose = self._colour_from_depth
        elif same_place and depth_frame_id:
            pose = np.eye(4)
        else:
            try:
                pose = self._lookup(frame.frame_id, depth_frame_id, stamp_ns(capture.depth))
            except TransformError as error:
                raise self._unaligned(str(error)) from error
        return with_registered_depth(frame, depth, own, pose)

    def _add_distrust(self, frame: Frame, capture: Capture) -> Frame:
        if capture.distrust is None:
            return frame
        mask = message_to_mask(capture.distrust, self._topics.distrust)
        if not frame.camera.has_aspect_of(*mask.shape[::-1]):
            raise InputError(
                f"{self._topics.distrust}: the mask has not the colour image's aspect ratio"
            )
        return dataclasses.replace(frame, distrust=resize_nearest(mask, frame.camera))

    def _colour_frame(self, capture: Capture) -> Frame:
        rgb = message_to_rgb(capture.image, self._topics.image)
        height, width = rgb.shape[:2]

        def own() -> Camera:
            topic = self._topics.camera_info
            return _camera(capture.camera_info, topic, width, height, self._choose_camera.rectified)

        camera = self._choose_camera(width, height, own)
        return Frame(
            camera, rgb, stamp_ns=stamp_ns(capture.image), frame_id=frame_id_of(capture.image)
        )

    def _depth_frame(self, capture: Capture) -> Frame:
        depth = message_to_depth(capture.depth, self._topics.depth, self._config.depth_scale)
        height, width = depth.shape
        frame_id, info = frame_id_of(capture.depth), capture.camera_info
        if capture.depth_camera_info is not None:
            camera = self._depth_camera(capture, width, height)
        elif (capture.image_frame_id or (info and frame_id_of(info))) not in (None, frame_id):
            raise self._unaligned(f"no CameraInfo has come on {self._topics.depth_camera_info}")
        else:
            topic = self._topics.depth_camera_info if info is None else self._topics.camera_info
            rectified = self._choose_camera.rectified
            camera = self._choose_depth_camera(
                width, height, lambda: _camera(info, topic, width, height, rectified)
            )
        return Frame(camera, depth=depth, stamp_ns=stamp_ns(capture.depth), frame_id=frame_id)

    def _depth_camera(self, capture: Capture, width: int, height: int) -> Camera:
        topic, rectified = self._topics.depth_camera_info, self._choose_depth_camera.rectified
        return _camera(capture.depth_camera_info, topic, width, height, rectified)

    def _unaligned(self, reason: str) -> CalibrationError:
        return CalibrationError(
            f"{self._topics.depth} is not aligned to {self._topics.image}, and {reason}: use the "
            "driver's aligned topic (RealSense: aligned_depth_to_color/image_raw), or give depth's "
            "CameraInfo and either TF or depth_to_color, or use backend mono on colour alone"
        )


def with_registered_depth(
    frame: Frame, depth: Floats, camera: Camera, colour_from_depth: Floats
) -> Frame:
    """`frame` rectified, with the depth that another `camera` took."""
    frame, lens = frame.rectified(), rectifier(camera)
    return dataclasses.replace(
        frame,
        depth=register_depth(lens.nearest(depth), lens.camera, frame.camera, colour_from_depth),
    )


def frame_id_of(message: Any) -> str:
    # ROS 1 allowed a leading slash, which tf2 does not.
    return str(message.header.frame_id).lstrip("/")


def _camera(info: Any, topic: str, width: int, height: int, rectified: bool) -> Camera:
    if info is None:
        raise CalibrationError(
            f"no CameraInfo on {topic}: set camera_info_topic, or {HOW_TO_CALIBRATE}"
        )
    return info_to_camera(info, topic, width, height, rectified)


def _same_view(depth: Camera, colour: Camera) -> bool:
    scaled = depth.resized(colour.width, colour.height)
    close = np.allclose(scaled.matrix, colour.matrix, rtol=0, atol=0.003 * colour.width)
    return bool(close) and (not depth.is_distorted or depth.distortion == colour.distortion)
