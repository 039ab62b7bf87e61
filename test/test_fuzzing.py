"""Damaged input to the parsers written here: a result or one of our errors, and never a crash."""

import contextlib
import itertools
import os
import struct
import subprocess
import sys
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from support.files import camera_records, random_images, write_bag, write_folder

from depth_perception import Camera
from depth_perception.errors import DepthPerceptionError
from depth_perception.io.messages.codec import message_to_depth, message_to_rgb
from depth_perception.io.messages.navigation import message_to_points
from depth_perception.io.recordings import open_recording
from depth_perception.utils.images import encode_picture

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 60))
CAMERA = Camera(16, 12, 20, 20, 7.5, 5.5)
ODDITIES = (
    b"\xff" * 8,
    b"\0" * 8,
    b"-1",
    b"1e999",
    b"nan",
    b"[",
    b"{}",
    b"null",
    b": ",
    b"\n",
    b'"',
)
CALIBRATIONS = {
    "ros.yaml": "image_width: 16\nimage_height: 12\ndistortion_model: plumb_bob\n"
    "camera_matrix: {rows: 3, cols: 3, data: [20, 0, 8, 0, 20, 6, 0, 0, 1]}\n"
    "distortion_coefficients: {data: [0.1, 0, 0, 0, 0]}\n",
    "kalibr.yaml": "cam0:\n  camera_model: pinhole\n  intrinsics: [20, 20, 8, 6]\n  resolution: [16, 12]\n"
    "  distortion_model: equidistant\n  distortion_coeffs: [0, 0, 0, 0]\n",
    "ros.ini": "[image]\nwidth\n16\nheight\n12\n[eye]\ncamera matrix\n20 0 8\n0 20 6\n0 0 1\n"
    "distortion\n0.1 0 0 0 0\n",
}


def mutations(content):
    random = np.random.default_rng(zlib.crc32(content[:16]))
    for _ in range(ROUNDS):
        changed = bytearray(content)
        for _ in range(random.integers(1, 4)):
            start = random.integers(len(changed) + 1)
            new = (random.bytes(1), ODDITIES[random.integers(len(ODDITIES))], b"")[
                random.integers(3)
            ]
            changed[start : start + random.choice([len(new), len(new), 0, 9, 10**9])] = new
        yield bytes(changed)


def read_all(path):
    with open_recording(path) as recording:
        for entry in recording.entries(with_depth=recording.has_depth):
            entry.frame()


def fuzz_file(path, read):
    read()
    for content in mutations(path.read_bytes()):
        path.write_bytes(content)
        with contextlib.suppress(DepthPerceptionError):
            read()


@pytest.mark.parametrize("name", CALIBRATIONS)
def test_calibrations(tmp_path, name):
    (path := tmp_path / name).write_text(CALIBRATIONS[name])
    fuzz_file(path, lambda: Camera.from_file(path))


@pytest.mark.parametrize(
    "name", ["camera.json", "poses.txt", "timestamps.txt", "depth/a.png", "rgb/a.png"]
)
def test_folders(tmp_path, name):
    write_folder(
        tmp_path, CAMERA, {"a": (random_images(1, CAMERA)[0], np.ones((12, 16), np.float32))}
    )
    (tmp_path / "poses.txt").write_text("a " + " ".join(map(str, np.eye(4).ravel())))
    (tmp_path / "timestamps.txt").write_text("# name, seconds\na 1305031229.528748\n")
    fuzz_file(tmp_path / name, lambda: read_all(tmp_path))


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", None), ("mcap", "STORAGE"), ("sqlite3", None), ("ros1", None), ("ros1", "LZ4")],
)
def test_bags(tmp_path, storage, compression):
    records = camera_records(CAMERA, random_images(4, CAMERA))
    path = write_bag(
        tmp_path / ("a.bag" if storage == "ros1" else "a"), records, storage, compression
    )
    file = (
        path
        if storage == "ros1"
        else next(each for each in path.iterdir() if each.suffix != ".yaml")
    )
    fuzz_file(file, lambda: read_all(path))


def test_compressed_messages():
    header = struct.pack("<iff", 0, 100.0, -5.0)
    png = encode_picture(np.full((12, 16), 900, np.uint16), ".png")
    cases = [
        (message_to_depth, "32FC1; compressedDepth png", header + png),
        # No zeros, and then four pixels, each one more than the last.
        (
            message_to_depth,
            "16UC1; compressedDepth rvl",
            header + struct.pack("<III", 2, 2, 0x04222200),
        ),
        (
            message_to_rgb,
            "rgb8; jpeg compressed bgr8",
            encode_picture(random_images(1, CAMERA)[0], ".jpg"),
        ),
    ]
    for decode, stated, content in cases:
        assert decode(SimpleNamespace(format=stated, data=content), "").size
        for data in mutations(content):
            with contextlib.suppress(DepthPerceptionError):
                decode(SimpleNamespace(format=stated, data=data), "")


def test_clouds_with_any_layout():
    numbers, read = (0, 1, 5, 12, 2**32 - 1), 0
    for width, height, point_step, row_step, offset in itertools.product(numbers, repeat=5):
        fields = [
            SimpleNamespace(name=axis, offset=at, datatype=7)
            for axis, at in zip("xyz", (0, 4, offset), strict=True)
        ]
        sizes = {"width": width, "height": height, "point_step": point_step, "row_step": row_step}
        with contextlib.suppress(DepthPerceptionError):
            cloud = SimpleNamespace(**sizes, fields=fields, is_bigendian=False, data=bytes(60))
            assert len(message_to_points(cloud, "")) <= 5
            read += 1
    assert read


ABSURD = """
import resource, struct, zlib
from types import SimpleNamespace as Message
import numpy as np, pytest
from depth_perception.errors import InputError
from depth_perception.io.messages.codec import message_to_depth, message_to_rgb
from depth_perception.utils.images import encode_picture

def png(width, height):
    content = encode_picture(np.zeros((2, 2), np.uint16), ".png")
    chunk = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + content[33:]

def jpeg(width, height):
    content = encode_picture(np.zeros((2, 2, 3), np.uint8), ".jpg")
    at = content.index(b"\\xff\\xc0") + 5
    return content[:at] + struct.pack(">HH", height, width) + content[at + 4 :]

mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 10**8,) * 2)
for side in (8200, 12000, 60000):
    raw = Message(width=side, height=side, step=3 * side, encoding="rgb8", is_bigendian=0, data=b"")
    rvl = bytes(12) + struct.pack("<III", side, side, 0xFFFFFFFF)
    for decode, message in [
        (message_to_rgb, raw),
        (message_to_rgb, Message(format="jpeg", data=jpeg(side, side))),
        (message_to_depth, Message(format="16UC1; compressedDepth png", data=bytes(12) + png(side, side))),
        (message_to_depth, Message(format="16UC1; compressedDepth rvl", data=rvl)),
    ]:
        with pytest.raises(InputError, match="67108864 pixels"):
            decode(message, "topic")
"""


def test_absurd_sizes_are_refused_under_a_memory_cap():
    done = subprocess.run([sys.executable, "-c", ABSURD], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_an_8k_frame_is_within_the_limit(mono, photo):
    rgb = photo.rgb[:432].repeat(10, axis=0).repeat(12, axis=1)
    fields = {"step": 3 * 7680, "encoding": "rgb8", "is_bigendian": 0, "data": rgb.data}
    decoded = message_to_rgb(SimpleNamespace(width=7680, height=4320, **fields), "")
    depth = mono(type(photo)(Camera.from_hfov(7680, 4320, 40), decoded)).depth
    assert depth.shape == (4320, 7680) and np.isfinite(depth).all()
