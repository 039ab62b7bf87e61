"""The readable messages of a bag file that has no index: one cut short, or from another writer.

rosbags refuses such files. Each reader here walks the records in order until they give out.
"""

import bz2
import contextlib
import io
import sqlite3
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
from backports import zstd

_LARGEST_RECORD = 2**30
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_DECOMPRESSORS = {
    b"bz2": bz2.BZ2Decompressor,
    b"lz4": lz4.frame.LZ4FrameDecompressor,
    b"zstd": zstd.ZstdDecompressor,
}
_DAMAGE = (
    struct.error,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    ValueError,
    zstd.ZstdError,
    sqlite3.Error,
)


class Record(NamedTuple):
    topic: str
    msgtype: str
    time_ns: int
    data: bytes
    is_ros1: bool = False


def salvage(path: Path, on_damage: Callable[[], None] = lambda: None) -> Iterator[Record]:
    """In the file's order. `on_damage` is called at the end, unless it is an MCAP file that is whole."""
    with contextlib.suppress(*_DAMAGE), path.open("rb") as file:
        if path.suffix == ".db3":
            yield from _sqlite_records(path)
        elif file.read(8) == _MCAP_MAGIC:
            yield from _mcap_records(file, {}, {})
            if file.read() == _MCAP_MAGIC:
                return
        elif file.seek(0) == 0 and file.read(13) == b"#ROSBAG V2.0\n":
            yield from _ros1_records(file, {})
    on_damage()


def _mcap_records(
    file: BinaryIO, schemas: dict[int, str], channels: dict[int, tuple[str, str, bool]]
) -> Iterator[Record]:
    while start := file.read(9):
        opcode, length = struct.unpack("<BQ", start)
        content = file.read(min(length, _LARGEST_RECORD))
        body = io.BytesIO(content)
        if opcode == 0x06:
            body.seek(28)
            compression = _sized(body)
            yield from _mcap_records(_unpacked(body.read()[8:], compression), schemas, channels)
        elif len(content) < length or opcode == 0x02:
            return
        elif opcode == 0x03:
            (schema,) = struct.unpack("<H", body.read(2))
            schemas[schema] = _sized(body).decode()
        elif opcode == 0x04:
            channel, schema = struct.unpack("<HH", body.read(4))
            topic, encoding = _sized(body).decode(), _sized(body)
            channels[channel] = (topic, schemas.get(schema, ""), encoding == b"ros1")
        elif opcode == 0x05:
            channel, _, time_ns, _ = struct.unpack("<HIQQ", body.read(22))
            topic, msgtype, is_ros1 = channels[channel]
            yield Record(topic, msgtype, time_ns, body.read(), is_ros1)


def _ros1_records(file: BinaryIO, connections: dict[bytes, tuple[str, str]]) -> Iterator[Record]:
    while header := _ros1_fields(_sized(file)):
        (length,) = struct.unpack("<I", file.read(4))
        is_chunk = header[b"op"] == b"\x05"
        # The chunk that was open when the recorder died still has the length zero.
        data = file.read(
            min(length, _LARGEST_RECORD) if length or not is_chunk else _LARGEST_RECORD
        )
        if is_chunk:
            yield from _ros1_records(_unpacked(data, header[b"compression"]), connections)
        elif len(data) < length:
            return
        elif header[b"op"] == b"\x07":
            msgtype = _ros1_fields(data)[b"type"].decode()
            connections[header[b"conn"]] = (header[b"topic"].decode(), msgtype)
        elif header[b"op"] == b"\x02":
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            yield Record(*connections[header[b"conn"]], seconds * 10**9 + nanoseconds, data, True)


def _ros1_fields(data: bytes) -> dict[bytes, bytes]:
    body, fields = io.BytesIO(data), {}
    while field := _sized(body):
        name, _, fields[name] = field.partition(b"=")
    return fields


def _sqlite_records(path: Path) -> Iterator[Record]:
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        # Without this, SQLite refuses a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema=ON")
        topics = {key: rest for key, *rest in database.execute("SELECT id, name, type FROM topics")}
        for key, time_ns, data in database.execute(
            "SELECT topic_id, timestamp, data FROM messages"
        ):
            topic, msgtype = topics[key]
            yield Record(topic, msgtype, time_ns, data)


def _sized(file: BinaryIO) -> bytes:
    """A field with its length before it; empty at the end of the data."""
    length = file.read(4)
    return file.read(min(struct.unpack("<I", length)[0], _LARGEST_RECORD)) if length else b""


def _unpacked(data: bytes, compression: bytes) -> BinaryIO:
    """As much as can be unpacked: streaming decompressors do not ask for the end."""
    if compression not in (b"", b"none"):
        data = _DECOMPRESSORS[compression]().decompress(data, max_length=_LARGEST_RECORD)
    return io.BytesIO(data)
