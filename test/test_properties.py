"""What holds for any input. The examples are seeded, so a failure repeats."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from depth_perception import Camera
from depth_perception.geometry.poses import matrix_to_quaternion, pose_matrix
from depth_perception.geometry.units import counts_to_metres, metres_to_millimetres
from depth_perception.io.messages.codec import message_to_depth, message_to_rgb
from depth_perception.io.time_sync import ApproximateTimeSync

sides = st.integers(1, 12)
cameras = st.builds(
    lambda width, height, focal, squeeze, x, y: Camera(
        width, height, focal, focal * squeeze, x * width, y * height
    ),
    *[st.integers(8, 8192)] * 2,
    st.floats(20, 20000),
    st.floats(0.5, 2),
    *[st.floats(0.2, 0.8)] * 2,
)


def message(pixels, encoding, padding, big_endian):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<")).reshape(
        len(pixels), -1
    )
    data = np.pad(rows.view(np.uint8), ((0, 0), (0, padding)), constant_values=255)
    height, width = pixels.shape[:2]
    return SimpleNamespace(
        width=width,
        height=height,
        step=data.shape[1],
        encoding=encoding,
        is_bigendian=big_endian,
        data=data.tobytes(),
    )


@given(
    arrays.arrays(np.uint8, st.tuples(sides, sides, st.just(3))), st.integers(0, 9), st.booleans()
)
def test_colour_survives_any_order_padding_and_byte_order(rgb, padding, big_endian):
    forms = {
        "rgb8": rgb,
        "bgr8": rgb[..., ::-1],
        "bgra8": cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA),
        "rgb16": rgb * np.uint16(257),
    }
    for encoding, pixels in forms.items():
        np.testing.assert_array_equal(
            message_to_rgb(message(pixels, encoding, padding, big_endian), ""), rgb
        )


@given(arrays.arrays(np.uint16, st.tuples(sides, sides)), st.integers(0, 9), st.booleans())
def test_depth_survives_in_counts_and_in_metres(counts, padding, big_endian):
    metres = counts_to_metres(counts, 1000.0)
    for encoding, pixels in {
        "16UC1": counts,
        "32FC1": metres,
        "64FC1": metres.astype(float),
    }.items():
        # Floats that are all far away count as metres only if that is stated.
        unit = 0.0 if encoding == "16UC1" else 1.0
        np.testing.assert_array_equal(
            message_to_depth(message(pixels, encoding, padding, big_endian), "", unit), metres
        )
    np.testing.assert_array_equal(
        metres_to_millimetres(metres), np.where(counts == 65535, 0, counts)
    )


@given(
    st.lists(st.tuples(st.booleans(), st.integers(0, 300)), max_size=120),
    st.integers(0, 20),
    st.booleans(),
)
def test_every_lead_comes_out_once_and_in_order_with_no_companion_far_or_used_twice(
    events, gap, hurry
):
    sync, pairs = ApproximateTimeSync(gap, patience_ns=50, hurry=hurry), []
    for index, (is_lead, stamp) in enumerate(events):
        pairs += (sync.add_lead if is_lead else sync.add_companion)(stamp, index)
    pairs += sync.flush()
    assert [lead for lead, _ in pairs] == [index for index, event in enumerate(events) if event[0]]
    paired = [pair for pair in pairs if pair[1] is not None]
    assert all(abs(events[lead][1] - events[other][1]) <= gap for lead, other in paired)
    assert len({other for _, other in paired}) == len(paired)


@given(cameras, st.integers(1, 8192), st.integers(1, 8192), st.integers(1, 7))
def test_camera_arithmetic_keeps_every_ray(camera, width, height, stride):
    resized, turned = camera.resized(width, height), camera.turned_clockwise()
    assert resized.hfov_deg == pytest.approx(camera.hfov_deg)
    np.testing.assert_allclose(resized.resized(camera.width, camera.height).matrix, camera.matrix)
    x, y = camera.slopes()
    np.testing.assert_allclose(camera.decimated(stride).slopes()[0], x[::stride], atol=1e-4)
    np.testing.assert_allclose(camera.cropped(stride, 0, 1, 1).slopes()[0], x[stride], atol=1e-4)
    np.testing.assert_allclose(turned.slopes()[0], -y[::-1], atol=1e-4)


@given(arrays.arrays(float, 7, elements=st.integers(-100, 100)).filter(lambda v: v[3:].any()))
def test_a_pose_survives_its_quaternion(values):
    pose = pose_matrix(values)
    np.testing.assert_allclose(
        pose_matrix([*values[:3], *matrix_to_quaternion(pose)]), pose, atol=1e-4
    )
