"""ROS 1 and ROS 2 bags, and the RealSense SDK's recordings, as frames."""

import contextlib
import dataclasses
import functools
import itertools
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from depth_perception.config import SourceConfig
from depth_perception.errors import InputError, TransformError
from depth_perception.geometry.poses import pose_matrix
from depth_perception.io.messages.assembly import Capture, FrameAssembler, Topics, frame_id_of
from depth_perception.io.messages.standard import from_rosbags, stamp_ns, transform_values
from depth_perception.io.recordings.bag_storage import BagStorage
from depth_perception.io.recordings.bag_topics import BagTopics
from depth_perception.io.recordings.base import Entry, Recording, Sample
from depth_perception.io.recordings.motion import ODOMETRY, Motion
from depth_perception.io.recordings.salvage import Record
from depth_perception.io.time_sync import ApproximateTimeSync
from depth_perception.io.transform_tree import TransformTree
from depth_perception.utils.arrays import Floats


def open_bag(path: Path, files: list[Path], config: SourceConfig) -> Recording:
    with contextlib.ExitStack() as resources:
        notes: list[str] = []
        storage = BagStorage(
            files, resources, lambda text: None if text in notes else notes.append(text)
        )
        is_realsense = {"/file_version", "/device_0/info"} <= storage.types.keys()
        bag = (RealSenseRecording if is_realsense else Bag)(path, config, storage)
        notes += bag.notes
        bag.notes, bag._resources = notes, resources.pop_all()
        return bag


class Bag(Recording):
    def __init__(self, path: Path, config: SourceConfig, storage: BagStorage) -> None:
        super().__init__(path, config)
        self._storage = storage
        self._topics = BagTopics(path, storage, config)
        self._trees: dict[bool, TransformTree] = {}
        self._reading_tf = threading.Lock()
        self.has_depth = self._topics.has_depth
        self.has_pair, self.prefers_pair = self._topics.has_pair, bool(config.right_topic)
        self.notes += self._topics.notes

    def entries(self, with_depth: bool, depth_leads: bool = False) -> Iterator[Entry]:
        topics = self._topics.choose(with_depth)
        return self._entries(topics, depth_leads or not topics.image)

    def pair_entries(self, with_depth: bool) -> Iterator[Entry]:
        return self._entries(self._topics.choose_pair(with_depth), depth_leads=False)

    def _entries(self, topics: Topics, depth_leads: bool) -> Iterator[Entry]:
        self.length = self._storage.counts[topics.depth if depth_leads else topics.image]
        if self.length > 1 and self._storage.duration_ns > 1:
            self.rate = (self.length - 1) / self._storage.duration_ns * 1e9
        config = self._adapted_config(topics)
        assembler = FrameAssembler(config, topics, self.transform)

        def load(capture: Capture | InputError) -> Sample:
            if isinstance(capture, InputError):
                raise capture
            return Sample(assembler(capture))

        captures = self._captures(topics, depth_leads, round(config.max_stamp_gap * 1e9))
        if topics.right:
            captures = self._with_right_images(captures, topics, round(config.max_pair_gap * 1e9))
        return (
            Entry(f"{index:06d}", functools.partial(load, each))
            for index, each in enumerate(captures)
        )

    def transform(self, target: str, source: str, stamp_ns: int) -> Floats:
        try:
            return self._tree(with_moving=False).lookup(target, source, stamp_ns)
        except TransformError:
            return self._tree(with_moving=True).lookup(target, source, stamp_ns)

    def fixed_frame(self, frame_id: str) -> str | None:
        return self._tree(with_moving=True).fixed_frame(frame_id)

    def odometry_link(self) -> tuple[str, str] | None:
        return self._tree(with_moving=True).odometry_link()

    def static_transforms(self) -> list[Motion]:
        latest = self._motion_on(self._tf_topics("/tf_static"))
        return list({each.message.fields["child_frame_id"]: each for each in latest}.values())

    def motion(self) -> Iterator[Motion]:
        return self._motion_on([*self._tf_topics("/tf"), *self._odometry_topics()])

    def _motion_on(self, topics: list[str]) -> Iterator[Motion]:
        for topic, message in self._storage.messages(topics):
            for each in getattr(message, "transforms", [message]):
                # ROS 1 allowed a leading slash, which tf2 does not.
                each.header.frame_id = frame_id_of(each)
                each.child_frame_id = each.child_frame_id.lstrip("/")
                yield Motion(stamp_ns(each), f"/{topic.lstrip('/')}", from_rosbags(each))

    def _tf_topics(self, *endings: str) -> list[str]:
        return [name for name in self._storage.types if f"/{name}".endswith(endings)]

    def _odometry_topics(self) -> list[str]:
        return [name for name, msgtype in self._storage.types.items() if msgtype == ODOMETRY]

    def _adapted_config(self, topics: Topics) -> SourceConfig:
        return self.config

    def _decode(self, record: Record) -> Any:
        return self._storage.decode(record)

    def _messages(self, topic: str) -> Iterator[Any]:
        for record in self._storage.records([topic] if topic else []):
            with contextlib.suppress(InputError):
                yield self._decode(record)

    def _captures(
        self, topics: Topics, depth_leads: bool, max_gap_ns: int
    ) -> Iterator[Capture | InputError]:
        lead, companion = (
            (topics.depth, topics.image) if depth_leads else (topics.image, topics.depth)
        )
        # The first CameraInfo also serves the images that were recorded before it.
        infos = {
            name: self._storage.first(name)
            for name in (topics.camera_info, topics.depth_camera_info)
        }
        sync: ApproximateTimeSync[Any] = ApproximateTimeSync(max_gap_ns)
        paired, other_image = 0, next(self._messages(topics.image), None)

        def captures(pairs: list[tuple[Any, Any]]) -> Iterator[Capture]:
            nonlocal paired, other_image
            for pair in pairs:
                paired += pair[1] is not None
                image, depth = pair[::-1] if depth_leads else pair
                both = (infos[topics.camera_info], depth, infos[topics.depth_camera_info])
                other_image = image or other_image
                yield Capture(image, *both, other_image=other_image)

        for record in self._storage.records({lead, companion, *infos}):
            try:
                message = self._decode(record)
            except InputError as error:
                yield from [error] if record.topic == lead else []
                continue
            if record.topic in infos:
                infos[record.topic] = message
            elif not companion:
                yield from captures([(message, None)])
            else:
                add = sync.add_lead if record.topic == lead else sync.add_companion
                yield from captures(add(stamp_ns(message), message))
        yield from captures(sync.flush())
        if companion and not paired:
            self.note(f"{self.path}: {sync.why_unpaired(lead, companion)}")

    def _with_right_images(
        self, captures: Iterator[Capture | InputError], topics: Topics, max_gap_ns: int
    ) -> Iterator[Capture | InputError]:
        sync: ApproximateTimeSync[Any] = ApproximateTimeSync(max_gap_ns)
        rights = self._with_infos(topics.right, topics.right_camera_info)

        def joined(pairs: list[tuple[Any, Any]]) -> Iterator[Capture | InputError]:
            for left, right in pairs:
                if right is None:
                    yield InputError(sync.why_unpaired(topics.image, topics.right, "max_pair_gap"))
                else:
                    yield dataclasses.replace(left, right=right[0], right_camera_info=right[1])

        read_ns = -1
        for capture in captures:
            if isinstance(capture, InputError):
                yield capture
                continue
            left_ns = stamp_ns(capture.image)
            # One right image for each left one keeps them in step where the stamps stand still.
            while read_ns <= left_ns and (right := next(rights, None)):
                read_ns = stamp_ns(right[0])
                yield from joined(sync.add_companion(read_ns, right))
                if read_ns == left_ns:
                    break
            yield from joined(sync.add_lead(left_ns, capture))
        yield from joined(sync.flush())

    def _with_infos(self, topic: str, info_topic: str) -> Iterator[tuple[Any, Any]]:
        info = self._storage.first(info_topic)
        for record in self._storage.records([topic, info_topic]):
            with contextlib.suppress(InputError):
                message = self._decode(record)
                if record.topic == topic:
                    yield message, info
                else:
                    info = message

    def _tree(self, with_moving: bool) -> TransformTree:
        with self._reading_tf:
            if with_moving not in self._trees:
                tree = self._trees[with_moving] = TransformTree()
                endings = ("/tf_static", "/tf") if with_moving else ("/tf_static",)
                for name, message in self._storage.messages(self._tf_topics(*endings)):
                    tree.add(message, name.endswith("static"))
                for name in self._odometry_topics() if with_moving else ():
                    tree.add_odometry(each for _, each in self._storage.messages([name]))
            return self._trees[with_moving]


class RealSenseRecording(Bag):
    """A bag that keeps the depth unit and the extrinsics on topics of its own.

    In the SDK's `.bag` they are typed messages, and in its `.db3` they are text.
    """

    def transform(self, target: str, source: str, stamp_ns: int) -> Floats:
        return self._from_reference(target) @ np.linalg.inv(self._from_reference(source))

    def static_transforms(self) -> list[Motion]:
        """None: its /tf_static has other names for the streams than its frames get."""
        return []

    def _adapted_config(self, topics: Topics) -> SourceConfig:
        times = [
            record.time_ns for record in itertools.islice(self._storage.records([topics.depth]), 2)
        ]
        return dataclasses.replace(
            self.config,
            depth_scale=self.config.depth_scale or self._depth_unit(topics.depth),
            max_stamp_gap=max(self.config.max_stamp_gap, float(np.ptp(times or [0])) / 2e9),
        )

    def _depth_unit(self, topic: str) -> float:
        """Metres per count; 0 if the recording does not say."""
        sensor = "/".join(topic.split("/")[:3])
        for name in ("Depth Units", "Depth_Units"):
            if unit := self._storage.first(f"{sensor}/option/{name}/value"):
                return float(f"{float(unit.data):.6g}")
        metadata = self._storage.first(f"{topic.partition('/image/')[0]}/image/metadata")
        return sum(_numbers_in(getattr(metadata, "data", ""), "depth_units"))

    def _decode(self, record: Record) -> Any:
        """Each stream has a clock of its own and no frame: use the recorder's time, and its name."""
        message = super()._decode(record)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(
            record.time_ns + 10**9, 10**9
        )
        message.header.frame_id = "/".join(record.topic.split("/")[1:4])
        return message

    @functools.lru_cache(maxsize=8)  # noqa: B019
    def _from_reference(self, stream: str) -> Floats:
        names = [name for name in self._storage.types if name.startswith(f"/{stream}/tf/")]
        if not names or (transform := self._storage.first(names[0])) is None:
            raise TransformError(f"the recording holds no extrinsics for {stream}")
        if not hasattr(transform, "data"):
            return pose_matrix(transform_values(transform))
        pose = np.eye(4)
        try:
            pose[:3, :3] = np.reshape(_numbers_in(transform.data, "rotation"), (3, 3)).T
            pose[:3, 3] = _numbers_in(transform.data, "translation")
        except ValueError as error:
            raise TransformError(f"the extrinsics on {names[0]} cannot be read") from error
        return pose


def _numbers_in(text: str, key: str) -> list[float]:
    """From the SDK's `key=1,2,3;other=4`."""
    match = re.search(rf"\b{key}=([-+\d.e,]+)", text)
    return [float(number) for number in match[1].split(",")] if match else []
