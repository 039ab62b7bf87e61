"""What `play` sends beside the images."""

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image
from support.files import SECOND, camera_records, odometry_record, write_bag

from depth_perception import Camera
from depth_perception.io.messages.standard import stamp_ns
from depth_perception.ros.tools.children import cli_command


def test_odometry_is_played_on_the_clock_of_the_images(robot, tmp_path):
    images = [np.full((12, 16, 3), index, np.uint8) for index in range(8)]
    wheels = [odometry_record(SECOND + step * SECOND // 20, step / 2) for step in range(16)]
    records = [*camera_records(Camera.from_hfov(16, 12, 60), images), *wheels]
    topic = f"{robot.namespace}/wheels"
    bag = write_bag(
        tmp_path / "a", [(topic if each in wheels else each[0], *each[1:]) for each in records]
    )
    frames, poses = [], []
    robot.node.create_subscription(Image, "image", frames.append, 20)
    robot.node.create_subscription(Odometry, topic, poses.append, 50)
    robot.launch(
        cli_command("play", bag, "--namespace", robot.namespace, "--wait-for", f"image,{topic}")
    )
    robot.until(lambda: len(frames) == 8 and len(poses) == 16)
    assert stamp_ns(frames[0]) > 1000 * SECOND
    # Each pose is sent with the first frame that is at most 0.2 s before it.
    for step, pose in enumerate(poses):
        index = max((step - 3) // 2, 0)
        assert pose.pose.pose.position.x == step / 2
        after_s = (stamp_ns(pose) - stamp_ns(frames[index])) / 1e9
        assert after_s == pytest.approx(step / 20 - index / 10)
