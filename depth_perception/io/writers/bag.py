"""Results as a ROS 2 bag with the node's own topics."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.interfaces import (
    Nodetype,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from depth_perception.errors import OutputError
from depth_perception.io.messages.navigation import level_transform
from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.io.messages.standard import TF_MESSAGE, Message
from depth_perception.io.recordings import Recording
from depth_perception.io.recordings.motion import MotionFeed, static_messages
from depth_perception.io.topic_names import NODE_NAME
from depth_perception.result import Result

_STORE = get_typestore(Stores.ROS2_JAZZY)
# The newest version that Humble opens too.
_BAG_VERSION: Final = 8
# A frame's pose is interpolated, so the ones after it must be there too.
_MOTION_AHEAD_NS = 10**9
_NO_LIMIT = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NO_LIMIT,
    _NO_LIMIT,
    QosLiveliness.AUTOMATIC,
    _NO_LIMIT,
    False,
)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Any] = {}
        self._motion = MotionFeed(())
        self._static: dict[str, Message] = {}

    def carry_motion(self, recording: Recording) -> None:
        """Write the recording's TF and odometry beside the frames to come."""
        self._motion = MotionFeed(recording.motion())
        self._static = static_messages(recording.static_transforms())

    def write(self, result: Result, fallback_ns: int) -> None:
        """Every output of one frame; `fallback_ns` stamps a frame that has no stamp."""
        stamp_ns = result.estimate.stamp_ns or fallback_ns
        if not result.estimate.stamp_ns:
            stamped = result.estimate.updated(stamp_ns=stamp_ns)
            result = dataclasses.replace(result, estimate=stamped)
        while self._static:
            self.add(*self._static.popitem(), stamp_ns)
        for each in self._motion.until(stamp_ns + _MOTION_AHEAD_NS):
            self.add(each.topic, each.as_sent(), max(each.stamp_ns, 0) or stamp_ns)
        level = level_transform(stamp_ns, result.frame.frame_id, result.surroundings.ground)
        self.add("/tf", Message(TF_MESSAGE, transforms=[level]), stamp_ns)
        for output in OUTPUTS:
            if output.msgtype in _STORE.types and (message := output.build(result)):
                self.add(f"/{NODE_NAME}/{output.topic}", message, stamp_ns)

    def add(self, topic: str, message: Message, time_ns: int) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic,
                message.msgtype,
                typestore=_STORE,
                offered_qos_profiles=[_LATCHED] if topic.endswith("/tf_static") else [],
            )
        data = _STORE.serialize_cdr(to_rosbags(message), message.msgtype)
        self._writer.write(self._connections[topic], time_ns, data)


@contextlib.contextmanager
def writing_bag(path: Path) -> Iterator[BagWriter]:
    """An MCAP bag that takes the place of `path`, and of an earlier bag there, once finished."""
    ours = {f"{path.name}.mcap", "metadata.yaml"}
    if path.exists() and {file.name for file in path.iterdir()} - ours:
        raise OutputError(f"{path} holds files that run did not write: choose another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        with Writer(draft, version=_BAG_VERSION, storage_plugin=StoragePlugin.MCAP) as writer:
            yield BagWriter(writer)
        path.mkdir(exist_ok=True)
        for name in ours:
            (draft / name).replace(path / name)


def to_rosbags(message: Message) -> Any:
    """rosbags' classes have no defaults, so every field is filled."""
    fields = _STORE.fielddefs[message.msgtype][1]
    values = {name: _field(kind, message.fields.get(name)) for name, kind in fields}
    return _STORE.types[message.msgtype](**values)


def _field(kind: Any, value: Any) -> Any:
    node, detail = kind
    if node == Nodetype.NAME:
        return to_rosbags(value or Message(detail))
    if node == Nodetype.BASE:
        return ("" if detail[0] == "string" else 0) if value is None else value
    element, length = detail
    if value is None:
        value = [_field(element, None)] * (length if node == Nodetype.ARRAY else 0)
    if element[0] == Nodetype.BASE and element[1][0] != "string":
        return np.asarray(value, element[1][0])
    return [_field(element, item) for item in value]
