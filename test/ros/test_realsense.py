"""On the real SDK: with a recording, with its software device, and with no camera at all."""

import threading
import time

import numpy as np
import pytest
from support.robot import ERROR

from depth_perception import Camera
from depth_perception.config import RealSenseConfig, SourceConfig
from depth_perception.errors import InputError
from depth_perception.io import realsense
from depth_perception.io.messages.codec import message_to_depth
from depth_perception.io.recordings import open_recording
from depth_perception.utils.worker import NewestWorker

pytestmark = pytest.mark.full


@pytest.fixture
def rs():
    return pytest.importorskip("pyrealsense2", exc_type=ImportError)


def test_the_devices_own_scale_and_extrinsics_and_its_return_after_a_silence(rs):
    from benchmarks.peers.librealsense import SoftwareCamera

    camera = SoftwareCamera(
        Camera(64, 48, 50, 50, 31.5, 23.5), metres_per_count=0.0001, baseline=0.1
    )
    plugged = threading.Event()

    def run(_):
        while plugged.is_set():
            camera.emit(
                np.full((48, 64), 10000, np.uint16), np.full((48, 64, 3), (1, 2, 3), np.uint8)
            )
            time.sleep(0.03)

    for _ in range(2):
        plugged.set()
        feeder = NewestWorker(run, "camera")
        feeder.offer(True)
        try:
            loads = realsense.stream(
                camera.device, RealSenseConfig(width=64, height=48), time.time_ns
            )
            frame = next(frame for load in loads if (frame := load()).rgb is not None)
        finally:
            plugged.clear()
            feeder.stop()
        np.testing.assert_allclose(frame.depth[20], [np.nan] * 5 + [1] * 59, rtol=1e-5)
        assert frame.rgb[0, 0].tolist() == [1, 2, 3]
        with pytest.raises(InputError, match="stopped"):
            list(loads)
    with pytest.raises(InputError, match="one of 64x48@30"):
        next(realsense.stream(camera.device, RealSenseConfig(), time.time_ns))


def test_the_node_waits_for_a_camera_and_plays_a_recording(rs, robot, data):
    path = data / "bags" / "realsense_single_depth_color_640x480.bag"
    robot.start("realsense", {"backend": "passthrough", "serial": "none"})
    robot.listen("depth/image", "depth/camera_info", "image_rect")
    robot.expect(ERROR, "RealSense camera")
    assert robot.set("recording", str(path)).successful
    depth = message_to_depth(robot.next("depth/image"), "")
    with open_recording(path, SourceConfig()) as recording:
        expected = next(recording.entries(True)).load().frame
    assert np.nanmedian(np.abs(depth - expected.depth)) < 0.015
    assert robot.next("depth/camera_info").k[0] == pytest.approx(613.2037)
    assert robot.next("image_rect").encoding == "rgb8"
