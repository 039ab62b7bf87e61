"""A RealSense camera, or an SDK recording, through pyrealsense2."""

import contextlib
import functools
import re
import time
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.config import RealSenseConfig
from depth_perception.errors import InputError, needs_extra
from depth_perception.frame import Frame
from depth_perception.geometry.units import counts_to_metres
from depth_perception.io.messages.assembly import with_registered_depth
from depth_perception.utils.arrays import Array, Floats

_SILENCE_S, _POLL_MS = 2.0, 100
_OLDEST_COLOUR_FRAMES = 1.5
_TO_RGB = {
    "rgb8": None,
    "bgr8": cv2.COLOR_BGR2RGB,
    "rgba8": cv2.COLOR_RGBA2RGB,
    "bgra8": cv2.COLOR_BGRA2RGB,
}


def sdk() -> Any:
    with needs_extra("realsense"):
        import pyrealsense2
    return pyrealsense2


def find_device(config: RealSenseConfig) -> Any:
    rs = sdk()
    try:
        # Newer SDKs could otherwise look for cameras on the network too.
        context = rs.context('{"dds": false}')
        if config.recording:
            return context.load_device(str(Path(config.recording).expanduser()))
        devices = {
            each.get_info(rs.camera_info.serial_number): each for each in context.query_devices()
        }
    except RuntimeError as error:
        raise InputError(
            f"cannot open the RealSense {config.recording or 'camera'}: {error}"
        ) from error
    if (serial := match_serial(config.serial, devices)) is None:
        wanted = f"with serial {config.serial} " if config.serial else ""
        raise InputError(
            f"no RealSense camera {wanted}is connected (found: {', '.join(devices) or 'none'}): "
            "check its cable and udev rules"
        )
    return devices[serial]


def match_serial(given: str, connected: Iterable[str]) -> str | None:
    """The one that is meant; the first, if none is given.

    YAML and ROS take digits after a zero for a float, or for an octal number. Users of Intel's
    driver put an underscore before them to prevent that.
    """
    wanted = given.strip("_'\" ").lower().removesuffix(".0")
    for serial in connected:
        spellings = {"", serial.lower(), serial.lstrip("0")}
        if re.fullmatch("0[0-7]+", serial):
            spellings.add(str(int(serial, 8)))
        if wanted in spellings:
            return serial
    return None


def stream(
    device: Any, config: RealSenseConfig, now_ns: Callable[[], int]
) -> Generator[Callable[[], Frame], None, None]:
    """For each depth image, yield a function that makes its frame in the colour camera.

    It ends with a recording, and raises InputError when a camera goes.
    """
    rs = sdk()
    try:
        with contextlib.ExitStack() as stack:
            syncer = rs.syncer(2)
            depth_profile, colour_profile = _start(device, config, syncer, stack)
            extrinsics, colour_from_depth = (
                depth_profile.get_extrinsics_to(colour_profile),
                np.eye(4),
            )
            colour_from_depth[:3] = np.c_[
                np.reshape(extrinsics.rotation, (3, 3)).T, extrinsics.translation
            ]
            align = functools.partial(
                _aligned,
                _camera(colour_profile),
                _camera(depth_profile),
                colour_from_depth,
                config.optical_frame,
            )
            rgb, colour_at, depth_at = None, 0.0, time.monotonic()
            while time.monotonic() - depth_at < _SILENCE_S:
                arrived, frames = syncer.try_wait_for_frames(_POLL_MS)
                if (
                    not arrived
                    and config.recording
                    and device.current_status() == rs.playback_status.stopped
                ):
                    return
                if arrived and (colour := frames.get_color_frame()):
                    rgb, colour_at = _rgb(colour), time.monotonic()
                if arrived and (depth := frames.get_depth_frame()):
                    depth_at = time.monotonic()
                    is_current = (
                        depth_at - colour_at
                    ) * colour_profile.fps() < _OLDEST_COLOUR_FRAMES
                    is_wall_time = (
                        depth.get_frame_timestamp_domain() == rs.timestamp_domain.global_time
                    )
                    stamp_ns = (
                        round(depth.get_timestamp() * 1e6)
                        if is_wall_time and not config.recording
                        else now_ns()
                    )
                    counts = np.array(depth.get_data())
                    yield functools.partial(
                        align, rgb if is_current else None, counts, depth.get_units(), stamp_ns
                    )
            cause = f"no depth for {_SILENCE_S:g} s"
    except RuntimeError as error:
        cause = str(error)
    raise InputError(
        f"the RealSense camera stopped ({cause}): check its cable; it is taken up again when it is back"
    )


def _start(
    device: Any, config: RealSenseConfig, syncer: Any, stack: contextlib.ExitStack
) -> list[Any]:
    """Start depth and colour; give their profiles."""
    offered = [
        (sensor, profile)
        for sensor in device.query_sensors()
        for profile in sensor.get_stream_profiles()
    ]
    chosen = [
        _choose(offered, "depth", ("z16",), config),
        _choose(offered, "color", tuple(_TO_RGB), config),
    ]
    # A D405 has both streams on one sensor.
    for sensor in {id(sensor): sensor for sensor, _ in chosen}.values():
        sensor.open([profile for owner, profile in chosen if owner is sensor])
        stack.callback(_quietly, sensor.close)
        sensor.start(syncer)
        stack.callback(_quietly, sensor.stop)
    return [profile for _, profile in chosen]


def _choose(
    offered: list[tuple[Any, Any]], kind: str, layouts: tuple[str, ...], config: RealSenseConfig
) -> tuple[Any, Any]:
    modes = {}
    for sensor, profile in offered:
        if profile.stream_type().name == kind and profile.format().name in layouts:
            video = profile.as_video_stream_profile()
            modes[f"{video.width()}x{video.height()}@{profile.fps()}"] = (sensor, profile)
    wanted = (
        next(iter(modes), "")
        if config.recording
        else f"{config.width}x{config.height}@{config.fps}"
    )
    if wanted not in modes:
        raise InputError(
            f"the RealSense has no {kind} stream at {wanted}: "
            f"set width, height and fps to one of {', '.join(modes)}"
        )
    return modes[wanted]


def _quietly(step: Callable[[], None]) -> None:
    """A camera that was unplugged cannot be stopped."""
    with contextlib.suppress(RuntimeError):
        step()


def _camera(profile: Any) -> Camera:
    lens = profile.as_video_stream_profile().get_intrinsics()
    model = lens.model.name.replace("_", " ")
    return Camera(
        lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy, model, tuple(lens.coeffs)
    )


def _rgb(image: Any) -> Array:
    """A copy, since the SDK has only a few buffers to lend."""
    pixels, conversion = np.array(image.get_data()), _TO_RGB[image.profile.format().name]
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _aligned(
    colour_camera: Camera,
    depth_camera: Camera,
    colour_from_depth: Floats,
    frame_id: str,
    rgb: Array | None,
    counts: Array,
    metres_per_count: float,
    stamp_ns: int,
) -> Frame:
    unknown = np.zeros(colour_camera.shape, np.float32) if rgb is None else None
    frame = Frame(colour_camera, rgb, unknown, stamp_ns, frame_id=frame_id or Frame.frame_id)
    return with_registered_depth(
        frame, counts_to_metres(counts, 1 / metres_per_count), depth_camera, colour_from_depth
    )
