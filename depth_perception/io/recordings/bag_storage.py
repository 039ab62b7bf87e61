"""A bag's messages, across its split files, compressed or cut short."""

import contextlib
import functools
import heapq
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import yaml
from backports import zstd
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from depth_perception.errors import InputError
from depth_perception.io.recordings.bag_files import storage_suffix
from depth_perception.io.recordings.salvage import Record, salvage
from depth_perception.utils.yaml_text import parse_yaml, read_document

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# On a damaged file rosbags fails in many ways, from assertions to MemoryError.
_DAMAGE = Exception
_LONGEST_STEP_BACK_NS = 10**8


class BagStorage:
    """Only standard message types are decoded, so a bag's own definitions are not needed."""

    def __init__(
        self, files: list[Path], resources: contextlib.ExitStack, note: Callable[[str], None]
    ) -> None:
        self._note = note
        self._is_ros1 = storage_suffix(files[0]) == ".bag"
        scratch = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        self._files = {
            file: _plain_file(file, scratch / str(index)) for index, file in enumerate(files)
        }
        self._unindexed: set[Path] = set()
        self._unordered: set[Path] = set()
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.duration_ns = 0
        for file in files:
            self._take_stock(file)
        if not self.counts:
            raise InputError(f"{files[0]}: no message can be read: it is empty, damaged or no bag")
        self._note_missing_splits(files)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for file, plain in self._files.items():
            if file in self._unindexed:
                # Some converters write one topic after the other.
                groups = [[name] for name in topics] if file in self._unordered else [topics]
                scans = (_scan(plain, group) for group in groups if self.types.keys() & group)
                yield from heapq.merge(*scans, key=lambda record: record.time_ns)
                continue
            try:
                with self._reader(plain) as reader:
                    if wanted := [c for c in reader.connections if c.topic in topics]:
                        for connection, time_ns, data in reader.messages(wanted):
                            topic, msgtype = connection.topic, connection.msgtype
                            yield Record(topic, msgtype, time_ns, data, self._is_ros1)
            except _DAMAGE as error:
                self._note(f"{file}: damaged ({error!r}); only the part before that was read")

    def decode(self, record: Record) -> Any:
        try:
            data = zstd.decompress(record.data) if record.data[:4] == _ZSTD_MAGIC else record.data
            store = _typestore(record.is_ros1)
            deserialise = store.deserialize_ros1 if record.is_ros1 else store.deserialize_cdr
            return deserialise(data, _canonical_type(record.msgtype))
        except _DAMAGE as error:
            raise InputError(f"{record.topic}: a message is damaged") from error

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Any]]:
        """Topics and decoded messages, leaving out the damaged ones."""
        for record in self.records(topics):
            with contextlib.suppress(InputError):
                yield record.topic, self.decode(record)

    def first(self, topic: str) -> Any:
        return (
            next((message for _, message in self.messages([topic])), None)
            if topic in self.types
            else None
        )

    def _reader(self, plain: Path) -> Any:
        return rosbag1.Reader(plain) if self._is_ros1 else rosbag2.Reader(plain)

    def _take_stock(self, file: Path) -> None:
        counts: Counter[tuple[str, str]] = Counter()
        with contextlib.suppress(_DAMAGE), self._reader(self._files[file]) as reader:
            if storage_suffix(file) != ".mcap" or _has_message_index(reader):
                for connection in reader.connections:
                    counts[connection.topic, connection.msgtype] += connection.msgcount
                self.duration_ns += reader.duration if counts.total() else 0
                if not counts.total() and storage_suffix(file) != ".mcap":
                    return
        for (topic, msgtype), count in (+counts or self._count_by_scanning(file)).items():
            self.types[topic] = _canonical_type(msgtype)
            self.counts[topic] += count

    def _count_by_scanning(self, file: Path) -> Counter[tuple[str, str]]:
        counts: Counter[tuple[str, str]] = Counter()

        def note_damage() -> None:
            self._note(
                f"{file}: truncated or damaged; reading the {counts.total()} messages that are whole"
            )

        self._unindexed.add(file)
        first_ns, last_ns = 2**64, 0
        for record in salvage(self._files[file], note_damage):
            counts[record.topic, record.msgtype] += 1
            if record.time_ns < last_ns - _LONGEST_STEP_BACK_NS:
                self._unordered.add(file)
            first_ns, last_ns = min(first_ns, record.time_ns), max(last_ns, record.time_ns)
        self.duration_ns += max(last_ns - first_ns, 0)
        return counts

    def _note_missing_splits(self, files: list[Path]) -> None:
        with contextlib.suppress(OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
            metadata = parse_yaml(read_document(files[0].with_name("metadata.yaml")))
            for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]:
                if not (split := files[0].with_name(Path(name).name)).exists():
                    self._note(f"{split}: this part of the bag is missing")


def _scan(plain: Path, topics: Collection[str]) -> Iterator[Record]:
    return (record for record in salvage(plain) if record.topic in topics)


def _has_message_index(reader: Any) -> bool:
    """MCAP does not require one, and without it rosbags finds no message in a chunk."""
    chunks = reader.storage.chunks
    return bool(chunks) and all(any(chunk.channel_count.values()) for chunk in chunks)


@functools.lru_cache(maxsize=256)
def _canonical_type(msgtype: str) -> str:
    """`sensor_msgs/msg/Image`, also for `sensor_msgs/Image` and `sensor_msgs::msg::dds_::Image_`."""
    package, *rest = re.split(r"/|::|\.", msgtype.strip("/: "))
    return f"{package}/msg/{rest[-1].removesuffix('_')}" if rest else msgtype


def _plain_file(file: Path, stem: Path) -> Path:
    """The file unpacked, under a name that rosbags takes: it goes by suffix, and builds URIs."""
    plain = stem.with_suffix(storage_suffix(file))
    if file.suffix.lower() != ".zstd":
        plain.symlink_to(file.resolve())
        return plain
    with (
        plain.open("wb") as out,
        contextlib.suppress(EOFError, zstd.ZstdError),
        zstd.open(file) as packed,
    ):
        shutil.copyfileobj(packed, out)
    return plain


@functools.cache
def _typestore(is_ros1: bool) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    if is_ros1:
        for name in ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"):
            store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store
