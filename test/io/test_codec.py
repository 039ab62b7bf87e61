import pickle
import struct
import subprocess
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from depth_perception import Camera
from depth_perception.errors import InputError
from depth_perception.io.messages.codec import message_to_depth, message_to_rgb
from depth_perception.io.messages.standard import (
    Message,
    camera_info_message,
    header_message,
    info_to_camera,
)
from depth_perception.io.writers.bag import to_rosbags

COLOUR = np.array([200, 100, 50])
Y, U, V = 122, 91, 175  # That colour in BT.601.
DEPTH = np.array([[0, 1000, 1001, 999], [65535, 0, 0, 40000]], np.uint16)
METRES = np.array([[np.nan, 1, 1.001, 0.999], [np.nan, np.nan, np.nan, 40]])


def raw(encoding, pixels, padding=0, big_endian=False, height=None):
    rows = (
        pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
        .reshape(len(pixels), -1)
        .view(np.uint8)
    )
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    return SimpleNamespace(
        encoding=encoding,
        height=height or len(pixels),
        width=pixels.shape[1],
        step=rows.shape[1],
        is_bigendian=big_endian,
        data=rows.tobytes(),
    )


def compressed(stated, data):
    return SimpleNamespace(format=stated, data=bytes(data))


def tiled(cell, dtype=np.uint8):
    cell = np.array(cell, dtype)
    return np.tile(cell, (8 // cell.shape[0], 8 // cell.shape[1]) + (1,) * (cell.ndim - 2))


def rvl(counts):
    """An encoder written from the paper, apart from the decoder."""
    numbers, previous, pixels = [], 0, counts.ravel().tolist()
    while pixels:
        zeros = next((i for i, p in enumerate(pixels) if p), len(pixels))
        others = next((i for i, p in enumerate(pixels[zeros:]) if not p), len(pixels) - zeros)
        numbers += [zeros, others]
        for value in pixels[zeros : zeros + others]:
            numbers.append(
                2 * (value - previous) if value >= previous else 2 * (previous - value) - 1
            )
            previous = value
        pixels = pixels[zeros + others :]
    text = ""
    for number in numbers:
        *low, high = f"{number:o}"[::-1]
        text += "".join(f"{8 + int(digit):x}" for digit in low) + high
    words = [int(text[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(text), 8)]
    return struct.pack(f"<II{len(words)}I", *counts.shape[::-1], *words)


R, G, B = COLOUR
PICTURES = {
    "rgb8": tiled([[[R, G, B]]]),
    "bgr8": tiled([[[B, G, R]]]),
    "8UC3": tiled([[[B, G, R]]]),
    "rgba8": tiled([[[R, G, B, 9]]]),
    "bgra8": tiled([[[B, G, R, 9]]]),
    "rgb16": tiled([[[R, G, B]]], np.uint16) * 257,
    "yuv422": tiled([[[U, Y], [V, Y]]]),
    "yuv422_yuy2": tiled([[[Y, U], [Y, V]]]),
    "nv12": np.vstack([tiled([[Y]]), tiled([[U, V]])[:4]]),
    "nv21": np.vstack([tiled([[Y]]), tiled([[V, U]])[:4]]),
    "bayer_rggb8": tiled([[R, G], [G, B]]),
    "bayer_bggr8": tiled([[B, G], [G, R]]),
    "bayer_gbrg8": tiled([[G, B], [R, G]]),
    "bayer_grbg16": tiled([[G, R], [B, G]], np.uint16) * 257,
}


@pytest.mark.parametrize(("padding", "big_endian"), [(0, False), (5, True)])
@pytest.mark.parametrize("encoding", PICTURES)
def test_every_colour_encoding(encoding, padding, big_endian):
    rgb = message_to_rgb(raw(encoding, PICTURES[encoding], padding, big_endian, height=8), "/t")
    assert rgb.dtype == np.uint8
    np.testing.assert_allclose(rgb, np.broadcast_to(COLOUR, (8, 8, 3)), atol=2)


def test_grey_becomes_three_equal_channels():
    assert (message_to_rgb(raw("mono8", tiled([[9]])), "/t") == 9).all()
    assert (
        message_to_rgb(raw("mono16", tiled([[0x1234]], np.uint16), big_endian=True), "/t") == 18
    ).all()


@pytest.mark.parametrize(
    ("stated", "source"),
    [
        ("png", "bgr8"),
        ("rgb8; png compressed bgr8", "bgr8"),
        ("rgb8; png compressed rgb8", "rgb8"),
        ("bayer_rggb8; png compressed ", "bayer_rggb8"),
    ],
)
def test_compressed_colour(stated, source):
    assert (
        message_to_rgb(compressed(stated, cv2.imencode(".png", PICTURES[source])[1]), "/t")
        == COLOUR
    ).all()


@pytest.mark.parametrize(
    "message",
    [
        raw("16UC1", DEPTH),
        raw("mono16", DEPTH, 3, True),
        raw("32FC1", np.nan_to_num(METRES).astype(np.float32), 4, True),
        compressed("16UC1; png compressed ", cv2.imencode(".png", DEPTH)[1]),
        compressed("16UC1; compressedDepth", bytes(12) + cv2.imencode(".png", DEPTH)[1].tobytes()),
        compressed("16UC1; compressedDepth rvl", bytes(12) + rvl(DEPTH)),
    ],
)
def test_every_depth_encoding(message):
    np.testing.assert_allclose(message_to_depth(message, "/t"), METRES, rtol=1e-6)


@pytest.mark.parametrize("kind", ["png", "rvl"])
def test_compressed_float_depth_is_inverse_depth(kind):
    counts = np.array([[0, 9091, 4041]], np.uint16)
    body = rvl(counts) if kind == "rvl" else cv2.imencode(".png", counts)[1].tobytes()
    message = compressed(
        f"32FC1; compressedDepth {kind}", struct.pack("<iff", 0, 10100, -1009) + body
    )
    np.testing.assert_allclose(message_to_depth(message, "/t"), [[np.nan, 1, 2]])


def test_rep_117_values_pass():
    special = np.array([[np.inf, -np.inf, np.nan]], np.float32)
    np.testing.assert_array_equal(message_to_depth(raw("32FC1", special), "/t"), special)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw("mono8", tiled([[9]])), "16UC1 or 32FC1"),
        (
            compressed("16UC1; jpeg compressed mono8", cv2.imencode(".jpg", tiled([[9]]))[1]),
            "/d/compressedDepth",
        ),
        (compressed("16UC1; compressedDepth rvl", bytes(12) + rvl(DEPTH)[:-4]), "cut short"),
        (
            compressed(
                "16UC1; compressedDepth rvl", bytes(12) + struct.pack("<III", 10**6, 10**6, 0)
            ),
            "1000000x1000000",
        ),
        (compressed("16UC1; compressedDepth", b""), "not an image"),
    ],
)
def test_depth_that_holds_no_metres_is_refused(message, cause):
    with pytest.raises(InputError, match=cause):
        message_to_depth(message, "/d/compressed")


def test_a_jpeg_cut_short_is_refused(photo):
    with pytest.raises(InputError, match="cut short"):
        message_to_rgb(compressed("jpeg", cv2.imencode(".jpg", photo.rgb)[1][:20000]), "/t")


def test_a_jpeg_with_a_video_appended_is_whole(photo):
    data = cv2.imencode(".jpg", photo.rgb)[1].tobytes() + b"ftypmp42\xff\xda\0"
    assert message_to_rgb(compressed("jpeg", data), "/t").shape == (480, 640, 3)


def test_random_rvl_streams_decode_or_are_refused():
    random, refused = np.random.default_rng(0), 0
    for _ in range(300):
        try:
            depth = message_to_depth(
                compressed(
                    "16UC1; compressedDepth rvl",
                    bytes(12) + struct.pack("<II", 4, 2) + random.bytes(16),
                ),
                "/t",
            )
            assert depth.shape == (2, 4)
        except InputError:
            refused += 1
    assert 0 < refused < 300


def test_camera_info_of_another_size_binned_or_with_a_region():
    info = camera_info_message(header_message(0, ""), Camera(1280, 960, 1000, 1000, 639.5, 479.5))
    assert info_to_camera(to_rosbags(info), "/i", 640, 480, False) == Camera(
        640, 480, 500, 500, 319.5, 239.5
    )
    region = Message(
        "sensor_msgs/msg/RegionOfInterest", x_offset=240, y_offset=100, width=800, height=400
    )
    info.fields.update(binning_x=2, binning_y=4, roi=region)
    assert info_to_camera(to_rosbags(info), "/i", 400, 100, False) == Camera(
        400, 100, 500, 250, 199.5, 94.5
    )


@pytest.mark.full
def test_the_codec_agrees_with_debians_cv_bridge():
    random = np.random.default_rng(0)
    channels = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "mono": 1} | {
        f"bayer_{p}": 1 for p in ("rggb", "bggr", "gbrg", "grbg")
    }
    shapes = {
        f"{name}{bits}": (count, f"u{bits // 8}")
        for name, count in channels.items()
        for bits in (8, 16)
    }
    shapes |= {"yuv422": (2, "u1"), "16UC1": (1, "u2"), "32FC1": (1, "f4")}
    messages = [
        raw(
            name,
            random.integers(1, 255 if dtype == "u1" else 65535, (12, 16, count)).astype(dtype),
            0,
            big,
        )
        for name, (count, dtype) in shapes.items()
        for big in (False, True)
    ]
    script = """
import pickle, sys, cv_bridge
convert, messages = cv_bridge.CvBridge().imgmsg_to_cv2, pickle.load(sys.stdin.buffer)
images = [convert(m, "passthrough" if "C1" in m.encoding else "rgb8") for m in messages]
pickle.dump([image.tolist() for image in images], sys.stdout.buffer)
"""
    done = subprocess.run(
        ["/usr/bin/python3", "-c", script],
        input=pickle.dumps(messages),
        capture_output=True,
        env={},
    )
    if b"No module named" in done.stderr:
        pytest.skip("needs Debian's python3-cv-bridge")
    assert done.returncode == 0, done.stderr.decode()
    for message, theirs in zip(messages, pickle.loads(done.stdout), strict=True):
        ours = (
            message_to_depth(message, "/t", 1.0)
            if "C1" in message.encoding
            else message_to_rgb(message, "/t")
        )
        np.testing.assert_array_equal(ours, theirs, message.encoding)
