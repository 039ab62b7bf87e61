"""A bag's messages, across its split files, compressed or cut short."""

import contextlib
import functools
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

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# On a damaged file rosbags fails in many ways, from assertions to MemoryError.
_DAMAGE = Exception


class BagStorage:
    """Only standard message types are decoded, so a bag's own definitions are not needed."""

    def __init__(
        self, files: list[Path], resources: contextlib.ExitStack, note: Callable[[str], None]
    ) -> None:
        self._note = note
        self._is_ros1 = storage_suffix(files[0]) == ".bag"
        self._store = _typestore(self._is_ros1)
        scratch = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        self._files = {
            file: _plain_file(file, scratch / str(index)) for index, file in enumerate(files)
        }
        self._damaged: set[Path] = set()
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
            if file in self._damaged:
                yield from (record for record in salvage(plain) if record.topic in topics)
                continue
            try:
                with self._reader(plain) as reader:
                    if wanted := [c for c in reader.connections if c.topic in topics]:
                        for connection, time_ns, data in reader.messages(wanted):
                            yield Record(connection.topic, connection.msgtype, time_ns, data)
            except _DAMAGE as error:
                self._note(f"{file}: damaged ({error!r}); only the part before that was read")

    def decode(self, record: Record) -> Any:
        try:
            data = zstd.decompress(record.data) if record.data[:4] == _ZSTD_MAGIC else record.data
            deserialise = (
                self._store.deserialize_ros1 if self._is_ros1 else self._store.deserialize_cdr
            )
            return deserialise(data, record.msgtype)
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
        try:
            with self._reader(self._files[file]) as reader:
                found = [(c.topic, c.msgtype, c.msgcount) for c in reader.connections if c.msgcount]
                self.duration_ns += reader.duration if found else 0
        except _DAMAGE:
            self._damaged.add(file)
            counts = Counter(
                (record.topic, record.msgtype) for record in salvage(self._files[file])
            )
            found = [(*key, count) for key, count in counts.items()]
            self._note(
                f"{file}: truncated or damaged; reading the {counts.total()} messages that are whole"
            )
        for topic, msgtype, count in found:
            self.types[topic] = msgtype
            self.counts[topic] += count

    def _note_missing_splits(self, files: list[Path]) -> None:
        with contextlib.suppress(OSError, yaml.YAMLError, KeyError, TypeError):
            metadata = yaml.safe_load(files[0].with_name("metadata.yaml").read_bytes())
            for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]:
                if not (split := files[0].with_name(Path(name).name)).exists():
                    self._note(f"{split}: this part of the bag is missing")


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
