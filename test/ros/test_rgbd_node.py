"""rgbd_node and the navigation outputs, in a process of their own."""

import dataclasses
import time
import zlib

import numpy as np
import pytest
from support.files import zstd_bytes
from support.robot import ERROR, OK, WARN, cloud_xyz

from benchmarks.course import CAMERA, look, stated, stops
from depth_perception import Frame
from depth_perception.geometry.poses import mounted_pose, pose_matrix, transform_points
from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.io.messages.codec import message_to_depth
from depth_perception.io.messages.navigation import scan_message, xyz_message
from depth_perception.io.messages.standard import (
    COMPRESSED_IMAGE,
    Message,
    camera_info_message,
    header_message,
    image_message,
    stamp_ns,
    transform_message,
)
from depth_perception.navigation.scan import Scan
from depth_perception.rendering.scene import box
from depth_perception.ros.conversion import to_ros

MOUNT = (0.5, 15, 0)
SCENE = [box((0, 0, 1.3), (20, 20, 2.6)), box((1.2, 0, 0.2), (0.4, 0.3, 0.4))]
NAVIGATION = ("obstacles", "clearing", "guard", "scan", "nearest")
PATIENT = {"stale_after": 2.0, "frozen_after": 0}


@pytest.fixture(scope="module")
def frame(photo):
    return dataclasses.replace(look(SCENE, MOUNT).frame, rgb=photo.rgb)


def has_holes(message):
    return np.isnan(message_to_depth(message, "")).any()


def test_holes_are_filled_and_depth_flows_on_without_colour(robot, frame):
    robot.start("rgbd")
    robot.listen("depth/image", "points")
    counts = metres_to_millimetres(frame.depth[::2, ::2].copy())
    counts[200:210, 100:120] = 65535

    def send(colour=True, gap_ns=0, depth=counts):
        stamp = robot.show(dataclasses.replace(frame, depth=None)) if colour else time.time_ns()
        robot.send("depth", image_message(header_message(stamp + gap_ns, frame.frame_id), depth))

    filled = robot.next("depth/image", send, lambda message: not has_holes(message))
    np.testing.assert_allclose(
        message_to_depth(filled, "")[400:420, 200:240], frame.depth[400:420, 200:240], rtol=0.05
    )
    assert [field.name for field in robot.next("points", send).fields][-1] == "measured"

    robot.expect(WARN, "no message on", lambda: send(colour=False))
    robot.next("depth/image", lambda: send(colour=False), has_holes)
    assert "ms apart" in robot.expect(ERROR, "do not pair", lambda: send(gap_ns=-5 * 10**9))
    robot.expect(ERROR, "16UC1 or 32FC1", lambda: send(depth=np.zeros((480, 640), np.uint8)))
    robot.expect(OK, "running", send)


def test_zstd_topics_and_a_parameter_file_with_slips(robot, frame, tmp_path):
    lines = ["/**:", " ros__parameters:", "  backend: passthrough", "  camera_hieght: 0.5"]
    (tmp_path / "robot.yaml").write_text("\n".join([*lines, "  other_nodes_own: 1"]), "utf-16")
    remappings = ("-r", "image:=rgb/zstd", "-r", "depth:=depth/zstd")
    robot.start("rgbd", {}, "--params-file", str(tmp_path / "robot.yaml"), *remappings)
    robot.listen("depth/image")
    depth = np.full(CAMERA.shape, 1500, np.uint16)

    def send(form="zstd"):
        header = header_message(time.time_ns(), frame.frame_id)
        robot.send("camera_info", camera_info_message(header, CAMERA))
        for topic, image, encoding in (("rgb", frame.rgb & 128, "rgb8"), ("depth", depth, "16UC1")):
            data = np.frombuffer(zstd_bytes(image, encoding, zlib.compress), np.uint8)
            robot.send(
                f"{topic}/zstd", Message(COMPRESSED_IMAGE, header=header, format=form, data=data)
            )

    np.testing.assert_allclose(message_to_depth(robot.next("depth/image", send), ""), 1.5, 1e-6)
    robot.expect(ERROR, "H.264 video", lambda: send("h264"))
    log = robot.log.read_text()
    assert "camera_hieght, so it is ignored: did you mean camera_height?" in log
    assert "other_nodes_own" not in log


def test_unaligned_depth_is_refused_until_the_extrinsics_are_given_and_a_mask_distrusts(
    robot, frame
):
    robot.start("rgbd", {"backend": "passthrough"})
    robot.listen("depth/image")

    def send():
        header = header_message(robot.show(dataclasses.replace(frame, depth=None)), "depth_optical")
        robot.send("depth_camera_info", camera_info_message(header, CAMERA))
        robot.send("depth", image_message(header, np.ones((480, 640), np.float32)))
        robot.send(
            "distrust", image_message(header, np.repeat(np.uint8([[1], [0], [0]]), 4, axis=1))
        )

    robot.expect(ERROR, "aligned_depth_to_color", send)
    assert robot.set("depth_to_color", "0.1 0 0 0 0 0 1").successful
    message = robot.next(
        "depth/image",
        send,
        lambda m: (
            m.header.frame_id == frame.frame_id and np.isnan(message_to_depth(m, "")[:160]).all()
        ),
    )
    assert np.isnan(message_to_depth(message, "")[300]).sum() == round(0.1 * CAMERA.fx)


def test_navigation_outputs_and_the_guard_against_a_dead_or_frozen_camera(robot, frame):
    robot.start("rgbd", {"backend": "passthrough", **stated(MOUNT), **PATIENT})
    robot.listen(*NAVIGATION, "objects/markers")
    pose = mounted_pose(*MOUNT)

    def show():
        robot.show(frame)

    def is_stop(message):
        return stops(transform_points(pose, cloud_xyz(message)))

    nearest = robot.next("nearest", show, lambda message: message.range > message.min_range)
    assert (nearest.range, nearest.header.frame_id) == (
        pytest.approx(1, abs=0.01),
        "camera_optical_frame_level",
    )
    scan = robot.next("scan", show, lambda message: np.isfinite(message.ranges).any())
    assert scan.ranges[round(-scan.angle_min / scan.angle_increment)] == pytest.approx(1, abs=0.01)
    assert scan.angle_max == pytest.approx(
        scan.angle_min + (len(scan.ranges) - 1) * scan.angle_increment
    )
    assert transform_points(pose, cloud_xyz(robot.next("obstacles", show, lambda m: m.width)))[
        :, 0
    ].min() == pytest.approx(1, abs=0.01)
    assert np.isfinite(cloud_xyz(robot.next("clearing", show, lambda m: m.width))).all()
    label = robot.next("objects/markers", show, lambda m: len(m.markers) > 1).markers[-1]
    assert label.text == "obstacle 1.0 m" and 0 < label.scale.x < label.scale.z < 0.1
    robot.next("guard", show, lambda message: not is_stop(message))

    silent_from = time.time_ns()
    assert stamp_ns(robot.next("guard", where=is_stop)) > silent_from
    robot.next("nearest", where=lambda message: message.range == message.min_range)
    robot.next("guard", show, lambda message: not is_stop(message))
    assert robot.set("frozen_after", 0.3).successful
    robot.expect(WARN, "frozen", show)
    assert is_stop(robot.next("guard", show))


def test_missing_tf_stops_the_robot_in_its_own_frame(robot, frame):
    robot.start("rgbd", {"backend": "passthrough", "base_frame": "nowhere", **PATIENT})
    robot.listen("guard")
    # While it compiles, the guard stops for lateness instead.
    robot.until(
        lambda: "nowhere" in robot.expect(WARN, "the guard stops", lambda: robot.show(frame))
    )
    assert stops(
        cloud_xyz(
            robot.next("guard", lambda: robot.show(frame), lambda m: m.header.frame_id == "nowhere")
        )
    )


def test_a_sparse_cloud_anchors_mono(robot, photo, mono):
    robot.start()
    robot.listen("depth/image")
    depth, (x, y) = 0.6 * mono(photo).depth[240, ::8], photo.camera.slopes()

    def send():
        robot.send(
            "anchor/points",
            xyz_message(
                header_message(time.time_ns(), photo.frame_id),
                np.c_[x[::8] * depth, y[240] * depth, depth],
            ),
        )
        robot.show(photo)

    robot.until(lambda: robot.value("scale") == "0.600", send)
    assert "ranges" in robot.value("scale_anchor")
    np.testing.assert_allclose(
        message_to_depth(robot.next("depth/image", send), "")[240, ::8], depth, rtol=0.01
    )


@pytest.mark.full
def test_real_tf_gives_the_pose_and_the_extrinsics_and_gets_the_level_frame(robot, frame):
    tf2_ros = pytest.importorskip("tf2_ros", reason="needs a full ROS")
    frame = dataclasses.replace(frame, frame_id="eye")
    links = [
        transform_message(header_message(1, "base"), "eye", mounted_pose(*MOUNT)),
        transform_message(header_message(1, "eye"), "ir", pose_matrix([0, 0, -0.1, 0, 0, 0, 1])),
    ]
    tf2_ros.StaticTransformBroadcaster(robot.node).sendTransform(to_ros(links))
    tf2_ros.TransformListener(buffer := tf2_ros.Buffer(), robot.node)
    robot.start("rgbd", {"backend": "passthrough", "base_frame": "base", **PATIENT})
    robot.listen("nearest")

    def send():
        header = header_message(robot.show(dataclasses.replace(frame, depth=None)), "ir")
        robot.send("depth_camera_info", camera_info_message(header, CAMERA))
        robot.send("depth", image_message(header, frame.depth))

    robot.next("nearest", send, lambda message: abs(message.range - 0.903) < 0.01)
    robot.until(lambda: buffer.can_transform("base", "eye_level", tf2_ros.Time()), send)
    level = buffer.lookup_transform("base", "eye_level", tf2_ros.Time()).transform
    assert (abs(level.rotation.w), level.translation.z) == pytest.approx((1, 0.5))


@pytest.mark.full
def test_a_laser_scan_anchors_mono_through_real_tf(robot, photo, mono):
    tf2_ros = pytest.importorskip("tf2_ros", reason="needs a full ROS")
    tf2_ros.StaticTransformBroadcaster(robot.node).sendTransform(
        to_ros(transform_message(header_message(1, "laser"), "lens", mounted_pose(0)))
    )
    robot.start("mono", {"optical_frame": "lens"})
    robot.listen("depth/image")
    angles = np.linspace(-0.28, 0.28, 57)
    depth = mono(photo).depth[
        255, np.rint(photo.camera.cx - np.tan(angles) * photo.camera.fx).astype(int)
    ]
    scan = Scan((0.7 * depth / np.cos(angles)).astype(np.float32), -0.28, 0.01, 0.1, 30)
    robot.until(
        lambda: robot.value("scale") == "0.700",
        lambda: robot.send(
            "anchor/scan", scan_message(header_message(robot.show(photo), "laser"), scan)
        ),
    )


@pytest.mark.full
def test_boxes_from_a_topic_become_detections_in_3d(robot, frame):
    pytest.importorskip("vision_msgs", reason="needs a full ROS")
    robot.start("rgbd", {"backend": "passthrough", "objects.source": "topic"})
    robot.listen("objects")
    centre = Message(
        "vision_msgs/msg/Pose2D", position=Message("vision_msgs/msg/Point2D", x=320.0, y=250.0)
    )
    named = Message(
        "vision_msgs/msg/ObjectHypothesisWithPose",
        hypothesis=Message("vision_msgs/msg/ObjectHypothesis", class_id="crate", score=0.8),
    )
    detection = Message(
        "vision_msgs/msg/Detection2D",
        results=[named],
        bbox=Message("vision_msgs/msg/BoundingBox2D", center=centre, size_x=140.0, size_y=180.0),
    )

    def send():
        robot.send(
            "detections",
            Message(
                "vision_msgs/msg/Detection2DArray",
                header=header_message(robot.show(frame), ""),
                detections=[detection],
            ),
        )

    (found,) = robot.next("objects", send).detections
    assert (found.results[0].hypothesis.class_id, found.id) == ("crate", "1")
    assert found.results[0].pose.pose.position.z == pytest.approx(1.04, abs=0.03)
    assert found.results[0].pose.covariance[14] > 0


@pytest.mark.full
def test_a_detector_runs_beside_depth_at_its_own_rate(robot, photo):
    pytest.importorskip("timm")
    robot.start("mono", {"objects.source": "detector"})
    robot.listen("objects/markers", "depth/image")
    robot.until(
        lambda: robot.heard["objects/markers"],
        lambda: robot.show(Frame(photo.camera, photo.rgb)),
        timeout=200,
    )
    assert any(
        marker.text.startswith("motorcycle") for marker in robot.heard["objects/markers"][0].markers
    )
    assert len(robot.heard["depth/image"]) > 5


def test_it_finds_the_colour_of_a_d405_under_its_own_name(robot, frame):
    robot.start("rgbd", {"backend": "passthrough"}, "-r", "image:=camera/color/image_raw")
    robot.listen("image_rect")
    robot.expect(ERROR, "no message on")
    message = robot.next(
        "image_rect", lambda: robot.show(frame, topic="camera/color/image_rect_raw")
    )
    assert bytes(message.data) == frame.rgb.tobytes()
