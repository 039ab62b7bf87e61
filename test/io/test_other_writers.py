"""Bags and messages as other programs write them."""

import gzip
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from backports import zstd
from support.files import STORE, camera_records, random_images, write_bag, zstd_bytes

from depth_perception import Camera
from depth_perception.errors import ConfigError, InputError
from depth_perception.io.messages.codec import message_to_depth, message_to_rgb
from depth_perception.io.messages.standard import COMPRESSED_IMAGE, Message, header_message
from depth_perception.io.recordings import open_recording
from depth_perception.io.writers.bag import to_rosbags

CAMERA = Camera(16, 12, 20, 20, 7.5, 5.5)
IMAGES = random_images(40, CAMERA)
DEPTHS = [np.full((12, 16), 1000 + index, np.uint16) for index in range(40)]
MAGIC = b"\x89MCAP0\r\n"


def read(path):
    with open_recording(path) as recording:
        return [each.frame() for each in recording.entries(recording.has_depth)], recording.notes


def write_mcap(path, records, profile="ros2", spelling="/msg/", encoding="cdr"):
    """One chunk in the order given, with a chunk index and statistics but no message index."""

    def record(opcode, body):
        return struct.pack("<BQ", opcode, len(body)) + body

    def sized(text):
        return struct.pack("<I", len(text)) + (text.encode() if isinstance(text, str) else text)

    keys, declared, messages, counts = {}, b"", b"", {}
    for topic, stamp, message in records:
        if topic not in keys:
            key = struct.pack("<H", keys.setdefault(topic, len(keys) + 1))
            name = message.msgtype.replace("/msg/", spelling) + "_" * ("dds_" in spelling)
            declared += record(3, key + sized(name) + sized("ros2msg") + sized(""))
            declared += record(4, key + key + sized(topic) + sized(encoding) + sized(""))
        data = STORE.serialize_cdr(to_rosbags(message), message.msgtype)
        data = STORE.cdr_to_ros1(data, message.msgtype) if encoding == "ros1" else data
        messages += record(5, struct.pack("<HIQQ", keys[topic], 0, stamp, stamp) + bytes(data))
        counts[keys[topic]] = counts.get(keys[topic], 0) + 1
    span, size = (10**9, 5 * 10**9), len(declared + messages)
    start = MAGIC + record(1, sized(profile) + sized("test"))
    chunk = record(6, struct.pack("<QQQIIQ", *span, size, 0, 0, size) + declared + messages)
    data = start + chunk + record(15, bytes(4))
    index = struct.pack("<QQQQIQIQQ", *span, len(start), len(chunk), 0, 0, 0, size, size)
    totals = struct.pack("<QHIIIIQQ", len(records), len(keys), len(keys), 0, 0, 1, *span)
    totals += sized(b"".join(struct.pack("<HQ", *item) for item in counts.items()))
    summary = declared + record(11, totals) + record(8, index)
    path.write_bytes(data + summary + record(2, struct.pack("<QQI", len(data), 0, 0)) + MAGIC)
    return path


@pytest.mark.parametrize(
    "habits",
    [
        {},
        {"profile": ""},
        {"spelling": "/"},
        {"spelling": "::msg::dds_::"},
        {"profile": "ros1", "spelling": "/", "encoding": "ros1"},
    ],
    ids=str,
)
def test_valid_mcap_without_an_index_and_written_topic_by_topic(tmp_path, habits):
    records = [*camera_records(CAMERA, IMAGES), *camera_records(CAMERA, DEPTHS, "/depth/image")]
    frames, notes = read(write_mcap(tmp_path / "a.mcap", records, **habits))
    np.testing.assert_array_equal([frame.rgb for frame in frames], IMAGES)
    np.testing.assert_allclose([frame.depth * 1000 for frame in frames], DEPTHS, rtol=1e-6)
    assert not notes


def compressed(topic, form, data):
    header = header_message(10**9, "optical")
    data = np.frombuffer(data, np.uint8)
    return topic, 10**9, Message(COMPRESSED_IMAGE, header=header, format=form, data=data)


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress])
def test_the_zstd_transport_is_preferred_to_lossy_ones(tmp_path, pack):
    _, info = camera_records(CAMERA, IMAGES[:1])
    records = [
        info,
        compressed("/cam/image_raw/zstd", "zstd", zstd_bytes(IMAGES[0], "rgb8", pack)),
        compressed("/cam/image_raw/compressed", "jpeg", cv2.imencode(".jpg", IMAGES[0])[1]),
        compressed("/cam/video", "h264", b"\0\0\0\1"),
        compressed("/depth/image/zstd", "zstd", zstd_bytes(DEPTHS[0], "16UC1", pack)),
    ]
    (frame,), _ = read(write_bag(tmp_path / "a", records))
    np.testing.assert_array_equal(frame.rgb, IMAGES[0])
    np.testing.assert_allclose(frame.depth, 1)
    for length in (5, 40):
        cut = SimpleNamespace(format="zstd", data=zstd_bytes(IMAGES[0], "rgb8", pack)[:length])
        with pytest.raises(InputError, match="damaged"):
            message_to_rgb(cut, "/t")


def test_video_topics_are_named_as_such(tmp_path):
    with pytest.raises(ConfigError, match=r"/cam/video: it is H\.264 video"):
        read(write_bag(tmp_path / "a", [compressed("/cam/video", "h264", b"\0\0\0\1")]))
    with pytest.raises(InputError, match=r"H\.265"):
        message_to_rgb(SimpleNamespace(format="hevc", data=b""), "/t")
    path = write_mcap(tmp_path / "b.mcap", [compressed("/image/theora", "", b"")])
    names = (b"sensor_msgs/msg/CompressedImage", b"theora_image_transport/Packet//")
    path.write_bytes(path.read_bytes().replace(*names))
    with pytest.raises(ConfigError, match="Theora video"):
        read(path)


@pytest.mark.parametrize(
    ("form", "step"),
    [
        ("rgb8; tiff compressed ", 1),
        ("bgr8; tiff compressed ", -1),
        ("rgb8; tiff compressed bgr8", -1),
    ],
)
def test_tiff_keeps_the_cameras_channel_order(form, step):
    data = cv2.imencode(".tiff", np.ascontiguousarray(IMAGES[0][..., ::step]))[1]
    np.testing.assert_array_equal(
        message_to_rgb(SimpleNamespace(format=form, data=data), ""), IMAGES[0]
    )


def test_float_depth_as_tiff():
    data = cv2.imencode(".tiff", np.full((4, 4), 1.25, np.float32))[1]
    message = SimpleNamespace(format="32FC1; tiff compressed ", data=data)
    np.testing.assert_array_equal(message_to_depth(message, ""), 1.25)


def test_a_realsense_db3_gives_its_unit_and_extrinsics(tmp_path):
    def text(topic, data):
        return topic, 0, Message("std_msgs/msg/String", data=data)

    colour, depth = "/device_0/sensor_1/Color_0", "/device_0/sensor_0/Depth_0"
    turn = "rotation=1,0,0,0,1,0,0,0,1"
    records = [
        text("/file_version", "4"),
        text("/device_0/info", "Name=D435"),
        text("/device_0/sensor_0/option/Depth_Units/value", "0.000250"),
        text(f"{depth}/tf/ref_1", f"{turn};translation=0,0,0"),
        text(f"{colour}/tf/ref_1", f"{turn};translation=0.025000,0,0"),
        *camera_records(CAMERA, IMAGES[:1], f"{colour}/image/data", "Color"),
        *camera_records(CAMERA, DEPTHS[:1], f"{depth}/image/data", "Depth"),
    ]
    (frame,), _ = read(write_bag(tmp_path / "a", records, "sqlite3"))
    np.testing.assert_allclose(frame.depth[5], [np.nan] * 2 + [0.25] * 14)
