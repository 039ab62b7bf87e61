"""A recording as a camera."""

import dataclasses
import itertools
import threading
import time
from collections.abc import Iterator
from typing import Any

import rclpy
from rclpy.node import Node

from depth_perception.config import PlayConfig
from depth_perception.errors import InputError
from depth_perception.frame import Frame
from depth_perception.io.messages.standard import (
    CAMERA_INFO,
    IMAGE,
    Message,
    camera_info_message,
    header_message,
    image_message,
    time_message,
)
from depth_perception.io.recordings import Recording
from depth_perception.ros.conversion import message_class, to_ros
from depth_perception.ros.process import ros_process
from depth_perception.ros.tools.motion_player import MotionPlayer

_CLOCK = "rosgraph_msgs/msg/Clock"
_TOPICS = {
    "/clock": _CLOCK,
    "camera_info": CAMERA_INFO,
    "depth_camera_info": CAMERA_INFO,
    "image": IMAGE,
    "depth": IMAGE,
    "right/camera_info": CAMERA_INFO,
    "right/image": IMAGE,
}
_KEPT_PIXELS = 40_000_000
_LONGEST_PAUSE_S = 5.0
_LONGEST_WARM_UP_S = 60.0
_WARM_UP_LEAD_NS, _WARM_UP_STEP_NS = 1_000_000, 1_000
_DISCOVERY_S = 0.5


def play(recording: Recording, config: PlayConfig) -> int:
    """Publish until the recording ends or a signal comes; return the number of frames."""
    with_depth = recording.has_depth and config.depth
    frames = _frames(recording, with_depth, config.loop)
    # A recording that cannot be read fails here, before anyone waits for it.
    first = next(frames)
    count = 0
    with ros_process() as stop:
        node = Node("camera", namespace=config.namespace or None)
        wanted = [
            name
            for name in _TOPICS
            if ("depth" not in name or with_depth)
            and ("right" not in name or recording.has_pair)
            and (name != "/clock" or config.clock)
        ]
        publishers = {
            name: node.create_publisher(message_class(_TOPICS[name]), name, 5) for name in wanted
        }
        motion = MotionPlayer(node, recording)
        _wait_for(config.wait_for.split(","), node, stop)
        if config.warm_up:
            first_ns = _recorded_ns(*first, config.rate or recording.rate)
            _warm_up(config, first[1], first_ns, publishers, node, stop)
        due, before_ns = time.monotonic(), None
        for index, frame in itertools.chain([first], frames):
            recorded_ns = _recorded_ns(index, frame, config.rate or recording.rate)
            messages = _messages(frame, publishers)
            step_s = (
                (recorded_ns - before_ns) / 1e9
                if before_ns and recorded_ns > before_ns
                else 1 / recording.rate
            )
            step_s = 1 / config.rate if config.rate else min(step_s, _LONGEST_PAUSE_S)
            # After a stall, go on at the same pace and not in a burst.
            due, before_ns = max(due + step_s, time.monotonic()), recorded_ns
            if stop.wait(0 if recording.is_endless else due - time.monotonic()):
                break
            stamp_ns = recorded_ns if config.clock else time.time_ns()
            stretch = recording.rate / config.rate if config.rate and not config.clock else 1.0
            motion.advance(recorded_ns, stamp_ns, stretch)
            _publish(messages, publishers, stamp_ns)
            count += 1
        stop.wait(_DISCOVERY_S)
        node.destroy_node()
    return count


def _recorded_ns(index: int, frame: Frame, rate: float) -> int:
    return frame.stamp_ns or round((index + 1) / rate * 1e9)


def _frames(recording: Recording, with_depth: bool, loop: bool) -> Iterator[tuple[int, Frame]]:
    """Numbered within their lap. A short loop is decoded only once."""
    while True:
        kept: list[tuple[int, Frame]] = []
        pixels, skipped, first_error = 0, 0, None
        read = recording.pair_entries if recording.has_pair else recording.entries
        entries = itertools.islice(read(with_depth), recording.config.max_frames or None)
        for index, entry in enumerate(entries):
            try:
                frame = entry.load().frame
            except InputError as error:
                skipped, first_error = skipped + 1, first_error or error
                continue
            pixels += frame.camera.width * frame.camera.height
            kept = [*kept, (index, frame)] if loop and pixels <= _KEPT_PIXELS else []
            yield index, frame
        if not pixels:
            raise first_error or InputError(f"{recording.path}: no frame could be read")
        if skipped:
            recording.note(f"skipped {skipped} frames; the first: {first_error}")
        yield from itertools.cycle(kept)
        if not loop:
            return


def _wait_for(topics: list[str], node: Node, stop: threading.Event) -> None:
    names = [node.resolve_topic_name(topic.strip()) for topic in topics if topic.strip()]
    while not stop.is_set() and not all(map(node.count_subscribers, names)):
        stop.wait(0.05)
    stop.wait(_DISCOVERY_S)


def _warm_up(
    config: PlayConfig,
    frame: Frame,
    first_ns: int,
    publishers: dict[str, Any],
    node: Node,
    stop: threading.Event,
) -> None:
    """A node compiles on its first frame, and would drop those that came meanwhile."""
    answered = threading.Event()
    answers = node.create_subscription(
        message_class(IMAGE), config.warm_up, lambda _: answered.set(), 1
    )
    deadline = time.monotonic() + _LONGEST_WARM_UP_S
    # Stamps that repeat would be blamed on a driver, so these count up to the first frame's.
    stamps_ns = itertools.count(max(first_ns - _WARM_UP_LEAD_NS, 1), _WARM_UP_STEP_NS)
    while not (stop.is_set() or answered.is_set() or time.monotonic() > deadline):
        stamp_ns = next(stamps_ns) if config.clock else time.time_ns()
        _publish(_messages(frame, publishers), publishers, stamp_ns)
        rclpy.spin_once(node, timeout_sec=_DISCOVERY_S)
    node.destroy_subscription(answers)


def _messages(frame: Frame, publishers: dict[str, Any]) -> dict[str, Any]:
    header = header_message(0, frame.frame_id)
    messages: dict[str, Message] = {}
    for topic, info_topic, image in (
        ("image", "camera_info", frame.rgb),
        ("depth", "depth_camera_info", frame.depth),
    ):
        if image is not None and topic in publishers:
            messages[info_topic] = camera_info_message(header, frame.camera)
            if publishers[topic].get_subscription_count():
                messages[topic] = image_message(header, image)
    if frame.right is not None and frame.baseline_m:
        camera = dataclasses.replace(frame.camera, cx=frame.camera.cx + frame.disparity_offset)
        messages["right/camera_info"] = camera_info_message(header, camera, frame.baseline_m)
        if publishers["right/image"].get_subscription_count():
            messages["right/image"] = image_message(header, frame.right)
    return {topic: to_ros(message) for topic, message in messages.items()}


def _publish(messages: dict[str, Any], publishers: dict[str, Any], stamp_ns: int) -> None:
    stamp = time_message(stamp_ns)
    for topic, publisher in publishers.items():
        if topic == "/clock":
            publisher.publish(to_ros(Message(_CLOCK, clock=stamp)))
        elif topic in messages:
            messages[topic].header.stamp = to_ros(stamp)
            publisher.publish(messages[topic])
