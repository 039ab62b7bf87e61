"""mono_node in a process of its own, on real rclpy."""

import dataclasses
import json
import signal
import time

import numpy as np
import onnx
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from support.marks import in_full
from support.robot import ERROR, OK, WARN, cloud_xyz

from depth_perception import load_backend
from depth_perception.io.messages.codec import message_to_depth, message_to_rgb
from depth_perception.io.messages.standard import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    IMAGE,
    Message,
    camera_info_message,
    header_message,
    image_message,
    info_to_camera,
    stamp_ns,
)
from depth_perception.utils.images import encode_picture
from depth_perception.weights import shipped
from depth_perception.weights.header import HEADER_KEY

TOPICS = (
    "depth/image",
    "depth/camera_info",
    "depth/confidence",
    "depth/preview",
    "image_rect",
    "points",
)


def test_outputs_match_the_api_and_carry_the_inputs_stamp(robot, photo, mono):
    frame = dataclasses.replace(
        photo, camera=dataclasses.replace(photo.camera, distortion=(-0.3, 0.1)), frame_id="eye"
    )
    node = robot.start()
    robot.listen(*TOPICS)
    robot.until(lambda: all(robot.heard[topic] for topic in TOPICS), lambda: robot.show(frame, 42))
    got = {topic: robot.heard[topic][-1] for topic in TOPICS}
    expected = mono(frame)

    assert {(stamp_ns(message), message.header.frame_id) for message in got.values()} == {
        (42, "eye")
    }
    assert got["depth/image"].encoding == "32FC1"
    np.testing.assert_allclose(message_to_depth(got["depth/image"], ""), expected.depth, atol=1e-3)
    np.testing.assert_allclose(
        message_to_depth(got["depth/confidence"], ""), expected.confidence, atol=1e-3
    )
    np.testing.assert_array_equal(message_to_rgb(got["image_rect"], ""), expected.rgb)
    assert (
        info_to_camera(got["depth/camera_info"], "", 640, 480, False)
        == expected.camera
        != frame.camera
    )
    z = cloud_xyz(got["points"])[:, 2].reshape(240, 320)
    np.testing.assert_allclose(
        z[np.isfinite(z)], expected.depth[::2, ::2][np.isfinite(z)], atol=1e-3
    )

    robot.expect(OK, "running", lambda: robot.show(photo))
    robot.until(
        lambda: float(robot.value("rate_hz")) > 0 and "unknown" not in robot.value("latency_ms"),
        lambda: robot.show(photo),
    )
    node.send_signal(signal.SIGINT)
    assert node.wait(20) == 0


def test_bad_input_is_named_and_survived(robot, photo):
    node = robot.start()
    robot.listen("depth/image")
    assert f"{robot.namespace}/image" in robot.expect(ERROR, "nothing publishes it")
    assert "hfov_deg" in robot.expect(ERROR, "no CameraInfo", lambda: robot.show(photo, info=False))

    def send(info_changes=(), image_changes=()):
        header = header_message(time.time_ns(), "eye")
        info, image = camera_info_message(header, photo.camera), image_message(header, photo.rgb)
        info.fields.update(info_changes)
        image.fields.update(image_changes)
        robot.send("camera_info", info)
        robot.send("image", image)

    robot.expect(ERROR, "fx=0", lambda: send({"k": np.zeros(9)}))
    robot.expect(ERROR, "fx=nan", lambda: send({"k": np.full(9, np.nan)}))
    robot.expect(ERROR, "'hsv9'", lambda: send((), {"encoding": "hsv9"}))
    robot.expect(ERROR, "100 bytes", lambda: send((), {"data": np.zeros(100, np.uint8)}))
    assert not robot.heard["depth/image"]
    off_centre = dataclasses.replace(photo.camera, cx=40.0).matrix.ravel()
    robot.expect(WARN, "principal point", lambda: send({"k": off_centre}))
    robot.expect(ERROR, "dark", lambda: send((), {"data": np.zeros(photo.rgb.size, np.uint8)}))
    robot.next(
        "depth/image",
        where=lambda m: np.isnan(message_to_depth(m, "")).all(),
        meanwhile=lambda: send((), {"data": np.zeros(photo.rgb.size, np.uint8)}),
    )
    robot.expect(OK, "running", send)
    assert robot.log.read_text().count("no CameraInfo") == 1
    node.terminate()
    assert node.wait(20) == 0


def test_a_wrong_backend_is_mended_by_a_parameter_and_a_refused_one_changes_nothing(robot, photo):
    robot.start("mono", {"backend": "mnoo", "hfov_deg": 60, "cloud.decimation": 999})
    robot.listen("points", "depth/image")
    robot.expect(ERROR, "cloud.decimation is 999")
    assert robot.set("cloud.decimation", 4).successful
    assert "'mono'" in robot.expect(ERROR, "unknown backend 'mnoo'")
    assert robot.set("backend", "mono").successful

    def show():
        robot.show(photo, info=False)

    assert robot.next("points", show).width == 160
    for name, value in (
        ("backend", "nope"),
        ("cloud.min_range", 50.0),
        ("calibration", "/missing.yaml"),
    ):
        assert not robot.set(name, value).successful
    assert robot.set("depth_encoding", "16UC1").successful
    robot.next("depth/image", show, lambda message: message.encoding == "16UC1")
    assert robot.next("points", show).width == 160


def test_lifecycle_under_a_manager(robot, photo):
    robot.start("mono", {"autostart": False})
    robot.listen("depth/image")
    for _ in range(2):
        assert robot.transition("configure")
        robot.expect(OK, "inactive", lambda: robot.show(photo))
        assert robot.transition("activate")
        robot.next("depth/image", lambda: robot.show(photo))
        assert robot.transition("deactivate")
        robot.until(lambda: robot.publishers["image"].get_subscription_count() == 0)
        assert robot.transition("cleanup")


def test_every_reliable_frame_arrives_and_the_newest_wins(robot, photo):
    robot.start()
    robot.listen("depth/image")
    robot.next("depth/image", lambda: robot.show(photo))
    robot.expect(ERROR, "no message")
    before = int(robot.value("frames_received"))
    stamps = [robot.show(photo) for _ in range(4)]
    robot.until(lambda: stamp_ns(robot.heard["depth/image"][-1]) == stamps[-1])
    robot.until(lambda: int(robot.value("frames_received")) == before + 4)
    robot.expect(ERROR, "no message")
    counts = [int(robot.value(f"frames_{what}")) for what in ("received", "published", "dropped")]
    assert counts[0] >= counts[1] + counts[2] and counts[2] > 0


def test_best_effort_camera_latched_info_and_lost_frames(robot, photo):
    robot.advertise("image", IMAGE, qos_profile_sensor_data)
    robot.advertise(
        "camera_info", CAMERA_INFO, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    )
    robot.show(photo)
    node = robot.start()
    robot.listen("depth/image", qos=qos_profile_sensor_data)
    robot.next("depth/image", lambda: robot.show(photo, info=False))

    # A stopped process reads nothing, so the camera's shared memory overflows.
    node.send_signal(signal.SIGSTOP)
    for _ in range(22):
        robot.show(photo, info=False)
    node.send_signal(signal.SIGCONT)
    assert "large_messages.xml" in robot.expect(
        WARN, "lost on the way", lambda: robot.show(photo, info=False)
    )


@pytest.mark.parametrize("topic", ["image", "cam/image_rect"])
def test_compressed_input_and_qos_overrides(robot, photo, topic):
    overrides = {
        "image_transport": "compressed",
        f"qos_overrides.{robot.namespace}/{topic}/compressed.subscription.reliability": "best_effort",
        f"qos_overrides.{robot.namespace}/depth_perception/points.publisher.reliability": "best_effort",
    }
    robot.start("mono", overrides, "-r", f"image:={topic}")
    robot.listen("depth/camera_info")
    distorted = dataclasses.replace(photo.camera, distortion=(-0.3,))
    jpeg = np.frombuffer(encode_picture(photo.rgb, ".jpg"), np.uint8)

    def send():
        header = header_message(time.time_ns(), "eye")
        robot.send("camera_info", camera_info_message(header, distorted))
        robot.send(
            f"{topic}/compressed",
            Message(COMPRESSED_IMAGE, header=header, format="jpeg", data=jpeg),
        )

    # An image that is rectified already must not be rectified again.
    assert (robot.next("depth/camera_info", send).k[0] == photo.camera.fx) == (topic != "image")
    ends = robot.node.get_subscriptions_info_by_topic(f"{robot.namespace}/{topic}/compressed")
    ends += robot.node.get_publishers_info_by_topic(f"{robot.namespace}/depth_perception/points")
    assert [end.qos_profile.reliability.short_key for end in ends] == ["best_effort"] * 2


@pytest.mark.parametrize(
    "name",
    ["mobilenet_dilated", "pix2pix", *in_full("resnet_unet", "dense_autoencoder", "semantic_pac")],
)
def test_each_published_network_runs_live_and_the_device_is_logged(robot, photo, trained, name):
    weights = trained(name) / "model.onnx"
    robot.listen("depth/image")
    node = robot.start("mono", {"backend": name, "weights": str(weights), "steady": False})
    message = robot.next("depth/image", lambda: robot.show(photo))
    expected = load_backend(name, weights=weights)(photo).depth
    np.testing.assert_allclose(message_to_depth(message, ""), expected, atol=1e-3)
    assert f"running {name} on the CPU, with OpenVINO" in robot.log.read_text()
    node.send_signal(signal.SIGINT)
    assert node.wait(20) == 0


@pytest.fixture
def three_sizes(tmp_path):
    """The shipped model, declared to run at 63, 108 and 192 patches, whatever else it can."""
    model = onnx.load(shipped("mono"))
    (entry,) = (each for each in model.metadata_props if each.key == HEADER_KEY)
    header = json.loads(entry.value)
    header["shape"].update(patches=192, fewest_patches=63, most_patches=192)
    entry.value = json.dumps(header)
    onnx.save(model, path := tmp_path / "three_sizes.onnx")
    return path


def test_auto_starts_small_and_grows_and_a_number_fixes_the_size(robot, photo, three_sizes):
    mono = load_backend("mono", weights=three_sizes)
    robot.start("mono", {"weights": three_sizes, "mono.patches": "auto", "steady": False})
    robot.listen("depth/image")
    # At 4 Hz even a slow processor has room for more than the smallest size.
    robot.node.create_timer(0.25, lambda: robot.show(photo))
    first = message_to_depth(robot.next("depth/image"), "")
    smallest = mono.patch_choices[0]
    np.testing.assert_allclose(first, mono.with_patches(smallest)(photo).depth, atol=1e-3)
    robot.until(lambda: int(robot.value("patches") or 0) > smallest)
    assert f"mono.patches is now {robot.value('patches')}" in robot.log.read_text()

    assert robot.set("cloud.decimation", 4).successful
    since_ns = time.time_ns()
    depth = robot.next("depth/image", where=lambda message: stamp_ns(message) > since_ns)
    assert not np.allclose(message_to_depth(depth, ""), first, atol=1e-3), "the size is kept"

    for given in (63, "108"):
        assert robot.set("mono.patches", given).successful
        robot.until(lambda given=given: robot.value("patches") == str(given))
    assert "trained on" in robot.set("mono.patches", 7).reason
