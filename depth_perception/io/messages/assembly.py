"""A camera's messages to a `Frame`, for live topics and bags alike."""

import contextlib
import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.calibration import RawIntrinsics
from depth_perception.camera.intrinsics import HOW_TO_CALIBRATE
from depth_perception.camera.rectification import rectifier
from depth_perception.camera.stereo import check_equal_sizes
from depth_perception.camera.view import resize_nearest
from depth_perception.config import CameraConfig
from depth_perception.errors import CalibrationError, ConfigError, InputError, TransformError
from depth_perception.frame import Frame
from depth_perception.geometry.poses import TransformLookup, pose_matrix
from depth_perception.geometry.registration import register_depth
from depth_perception.io.camera_choice import CameraChoice
from depth_perception.io.messages.codec import (
    message_size,
    message_to_depth,
    message_to_mask,
    message_to_rgb,
)
from depth_perception.io.messages.disparity import is_disparity
from depth_perception.io.messages.standard import info_field, info_to_camera, info_to_raw, stamp_ns
from depth_perception.io.rig_choice import RigChoice
from depth_perception.utils.arrays import Floats, Mask


@dataclass(frozen=True)
class Topics:
    image: str = ""
    camera_info: str = ""
    depth: str = ""
    depth_camera_info: str = ""
    distrust: str = ""
    right: str = ""
    right_camera_info: str = ""
    disparity: str = ""


@dataclass(frozen=True)
class Capture:
    """The messages of one moment, still encoded. Any may be missing."""

    image: Any = None
    camera_info: Any = None
    depth: Any = None
    depth_camera_info: Any = None
    distrust: Any = None
    other_image: Any = None
    """A recent colour image. It gives the colour camera to a moment that has no image of its own."""
    right: Any = None
    right_camera_info: Any = None


class FrameAssembler:
    def __init__(self, config: CameraConfig, topics: Topics, lookup: TransformLookup) -> None:
        self._config, self._topics, self._lookup = config, topics, lookup
        self._choose_camera = CameraChoice(config, topics.image)
        self._choose_depth_camera = CameraChoice(config, topics.depth)
        self._choose_rig = RigChoice(config, topics.image, topics.right)
        try:
            given = config.depth_to_color.replace(",", " ").strip("[] ").split()
            self._colour_from_depth = pose_matrix(given) if given else None
        except ValueError as error:
            raise ConfigError(f"depth_to_color: {error}") from error

    def __call__(self, capture: Capture) -> Frame:
        """Depth is brought into the colour camera, also at moments that have no colour image."""
        if capture.image is None:
            frame = self._depth_frame(capture)
        elif capture.right is not None:
            frame = self._pair_frame(capture)
        else:
            frame = self._add_distrust(self._colour_frame(capture), capture)
            if capture.depth is not None:
                frame = self.add_depth(frame, capture)
        frame_id = self._config.optical_frame or frame.frame_id or Frame.frame_id
        # Decoding has settled the depth's unit.
        return dataclasses.replace(frame, frame_id=frame_id, allow_far_depth=True)

    def add_depth(self, frame: Frame, capture: Capture) -> Frame:
        """`frame` with the capture's depth in its camera; rectified, if that took registration."""
        depth = self._decode_depth(capture)
        height, width = depth.shape
        depth_frame_id = frame_id_of(capture.depth)
        same_place = self._colour_from_depth is None and depth_frame_id == frame.frame_id
        is_own_disparity = same_place and is_disparity(capture.depth)
        if is_own_disparity and frame.right is None:
            frame = self._rectified_as_left(frame, capture)
        if is_own_disparity or (
            same_place and self._is_aligned(capture, frame.camera, width, height)
        ):
            if not frame.camera.has_aspect_of(width, height):
                raise self._unaligned(f"it is {width}x{height}, of another aspect ratio")
            return dataclasses.replace(frame, depth=resize_nearest(depth, frame.camera))
        if capture.depth_camera_info is None:
            raise self._unaligned(f"no CameraInfo has come on {self._topics.depth_camera_info}")
        own = self._depth_camera(capture, width, height)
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

    def _pair_frame(self, capture: Capture) -> Frame:
        topics = self._topics
        left = message_to_rgb(capture.image, topics.image)
        right = message_to_rgb(capture.right, topics.right)
        check_equal_sizes(left.shape, right.shape)
        size = left.shape[1], left.shape[0]

        def own() -> tuple[RawIntrinsics, RawIntrinsics]:
            return (
                _raw(capture.camera_info, topics.camera_info, "camera_info", *size),
                _raw(
                    capture.right_camera_info, topics.right_camera_info, "right_camera_info", *size
                ),
            )

        rig = self._choose_rig(size, own, f"{topics.camera_info} and {topics.right_camera_info}")
        header: dict[str, Any] = {
            "stamp_ns": stamp_ns(capture.image),
            "frame_id": frame_id_of(capture.image),
        }
        mask = self._distrust(capture, rig.left.source)
        frame = Frame.from_pair(rig, left, right, distrust=mask, **header)
        if capture.depth is None:
            return frame
        if not rig.left.changes_images or is_disparity(capture.depth):
            return self.add_depth(frame, capture)
        taken = self.add_depth(Frame(rig.left.source, left, **header), capture)
        assert taken.depth is not None
        turn = rig.left.rectified_from_source
        return with_registered_depth(frame, taken.depth, taken.camera, turn)

    def _rectified_as_left(self, frame: Frame, capture: Capture) -> Frame:
        """Disparity lies on the left image as R and P rectify it."""
        size = frame.camera.width, frame.camera.height
        view = self._choose_rig.left_view(
            size, lambda: _raw(capture.camera_info, self._topics.camera_info, "camera_info", *size)
        )
        return dataclasses.replace(
            frame,
            camera=view.camera,
            rgb=None if frame.rgb is None else view(frame.rgb),
            distrust=None if frame.distrust is None else view(frame.distrust),
        )

    def _decode_depth(self, capture: Capture) -> Floats:
        topics = self._topics
        topic = (is_disparity(capture.depth) and topics.disparity) or topics.depth
        return message_to_depth(capture.depth, topic, self._config.depth_scale)

    def _is_aligned(self, capture: Capture, colour: Camera, width: int, height: int) -> bool:
        """Whether depth in the colour camera's frame lies on its pixels too.

        Two streams that report one lens do, whatever their names, their P and the user's
        calibration say. They then share a camera, and so one rectification.
        """
        if (info := capture.depth_camera_info) is None:
            return True
        if capture.camera_info is not None and _same_lens(info, capture.camera_info):
            return True
        return _same_view(self._depth_camera(capture, width, height), colour)

    def _add_distrust(self, frame: Frame, capture: Capture) -> Frame:
        mask = self._distrust(capture, frame.camera)
        return frame if mask is None else dataclasses.replace(frame, distrust=mask)

    def _distrust(self, capture: Capture, camera: Camera) -> Mask | None:
        if capture.distrust is None:
            return None
        mask = message_to_mask(capture.distrust, self._topics.distrust)
        if not camera.has_aspect_of(*mask.shape[::-1]):
            raise InputError(
                f"{self._topics.distrust}: the mask has not the colour image's aspect ratio"
            )
        return resize_nearest(mask, camera)

    def _colour_frame(self, capture: Capture) -> Frame:
        rgb = message_to_rgb(capture.image, self._topics.image)
        camera = self._colour_camera(capture, rgb.shape[1], rgb.shape[0])
        return Frame(
            camera, rgb, stamp_ns=stamp_ns(capture.image), frame_id=frame_id_of(capture.image)
        )

    def _colour_camera(self, capture: Capture, width: int, height: int) -> Camera:
        def own() -> Camera:
            topic = self._topics.camera_info
            return _camera(capture.camera_info, topic, width, height, self._choose_camera.rectified)

        return self._choose_camera(width, height, own)

    def _depth_frame(self, capture: Capture) -> Frame:
        """Depth stays in its own camera only if the colour camera is unknown, or out of reach."""
        if capture.other_image is not None:
            with contextlib.suppress(CalibrationError, InputError):
                size = message_size(capture.other_image, self._topics.image)
                camera = self._colour_camera(capture, *size)
                empty = Frame(
                    camera,
                    depth=np.zeros(camera.shape, np.float32),
                    stamp_ns=stamp_ns(capture.depth),
                    frame_id=frame_id_of(capture.other_image),
                )
                return self.add_depth(self._add_distrust(empty, capture), capture)
        return self._own_depth_frame(capture)

    def _own_depth_frame(self, capture: Capture) -> Frame:
        depth = self._decode_depth(capture)
        height, width = depth.shape
        frame_id, info = frame_id_of(capture.depth), capture.camera_info
        colour = capture.other_image or info
        if capture.depth_camera_info is not None:
            camera = self._depth_camera(capture, width, height)
        elif colour and frame_id_of(colour) != frame_id:
            raise self._unaligned(f"no CameraInfo has come on {self._topics.depth_camera_info}")
        else:
            topic = self._topics.depth_camera_info if info is None else self._topics.camera_info
            rectified = self._choose_camera.rectified or is_disparity(capture.depth)
            camera = self._choose_depth_camera(
                width, height, lambda: _camera(info, topic, width, height, rectified)
            )
        frame = Frame(camera, depth=depth, stamp_ns=stamp_ns(capture.depth), frame_id=frame_id)
        # The mask is drawn on the colour image, and fits only depth that is aligned to that.
        is_aligned = capture.other_image is None or frame_id_of(capture.other_image) == frame_id
        return self._add_distrust(frame, capture) if is_aligned else frame

    def _depth_camera(self, capture: Capture, width: int, height: int) -> Camera:
        topic = self._topics.depth_camera_info
        rectified = self._choose_depth_camera.rectified or is_disparity(capture.depth)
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
    return info_to_camera(_required(info, topic, "camera_info"), topic, width, height, rectified)


def _raw(info: Any, topic: str, role: str, width: int, height: int) -> RawIntrinsics:
    return info_to_raw(_required(info, topic, role), width, height)


def _required(info: Any, topic: str, role: str) -> Any:
    if info is None:
        raise CalibrationError(f"no CameraInfo on {topic}: set {role}_topic, or {HOW_TO_CALIBRATE}")
    return info


def _same_lens(depth_info: Any, colour_info: Any) -> bool:
    try:
        depth, colour = (
            info_to_camera(info, "", info.width, info.height, rectified=False)
            for info in (depth_info, colour_info)
        )
    except CalibrationError:
        # An uncalibrated camera reports the same zeros for both.
        return np.array_equal(info_field(depth_info, "k"), info_field(colour_info, "k"))
    return _same_view(depth, colour)


def _same_view(depth: Camera, colour: Camera) -> bool:
    scaled = depth.resized(colour.width, colour.height)
    close = np.allclose(scaled.matrix, colour.matrix, rtol=0, atol=0.003 * colour.width)
    return bool(close) and (not depth.is_distorted or depth.distortion == colour.distortion)
