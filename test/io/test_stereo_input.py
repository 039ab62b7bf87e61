"""Stereo pairs and disparity from bags and folders, as `run` and `eval` read them."""

import json

import cv2
import numpy as np
import pytest
import yaml
from support.files import SECOND, write_bag, write_folder, write_picture
from support.stereo import (
    BASELINE_M,
    CAMERA,
    EVERYWHERE,
    FOCAL_BASELINE,
    LENSES,
    as_taken,
    disparity_message,
    mottled,
    pair,
    raw_info,
)

from depth_perception import Camera, Frame, StereoRig, load_backend
from depth_perception.errors import CalibrationError
from depth_perception.io.messages.codec import message_to_depth
from depth_perception.io.messages.standard import (
    Message,
    camera_info_message,
    header_message,
    image_message,
)
from depth_perception.io.recordings import open_recording
from depth_perception.io.topic_names import camera_remappings
from depth_perception.io.writers.bag import to_rosbags

WALL_M = 2.0
PAIR = pair((mottled(1), FOCAL_BASELINE / WALL_M, EVERYWHERE))
RAW = [as_taken(image, *lens) for image, lens in zip(PAIR, LENSES, strict=True)]
TOPICS = ("/left/image_raw", "/right/image_raw")
WALL = np.full(CAMERA.shape, WALL_M, np.float32)


def plain_info(header, side, baseline_m=BASELINE_M):
    return camera_info_message(header, CAMERA, side * baseline_m)


def records(images=PAIR, info=plain_info, topics=TOPICS, lag_ns=0, count=2):
    for index in range(count):
        for side, (topic, image) in enumerate(zip(topics, images, strict=False)):
            stamp = SECOND + index * SECOND // 10 + side * lag_ns
            header = header_message(stamp, "optical")
            yield topic, stamp, image_message(header, image)
            if info:
                yield f"{topic.rpartition('/')[0]}/camera_info", stamp, info(header, side)


def run(cli, source, *flags):
    out = source.parent / "out"
    code, output, error = cli("run", source, "--out", out, "--save", "depth", *flags)
    return code, output + error, [cv2.imread(str(p), -1) / 1000 for p in out.glob("depth/*.png")]


def assert_sees_wall(cli, source, *flags, backend="stereo"):
    code, text, depths = run(cli, source, *flags)
    assert code == 0 and text.startswith(f"{backend}:") and "warning" not in text, text
    assert depths
    for depth in depths:
        assert (np.abs(depth[60:420, 100:560] / WALL_M - 1) < 0.02).mean() > 0.98


@pytest.mark.parametrize(
    "topics",
    [
        TOPICS,
        ("/camera/infra1/image_rect_raw", "/camera/infra2/image_rect_raw"),
        ("/port/image", "/aft/image"),
    ],
)
def test_a_bag_with_a_pair_runs_stereo(cli, tmp_path, topics):
    assert_sees_wall(cli, write_bag(tmp_path / "bag", records(topics=topics, lag_ns=10**6)))


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_raw_images_are_rectified_by_both_camera_infos(cli, tmp_path, storage):
    name = "pair.bag" if storage == "ros1" else "bag"
    assert_sees_wall(cli, write_bag(tmp_path / name, records(RAW, raw_info), storage))
    assert Camera.from_file(tmp_path / "out/depth_camera.json") == CAMERA


def test_rectified_topics_are_preferred_and_not_rectified_again(cli, tmp_path):
    rectified = records(PAIR, None, ("/left/image_rect", "/right/image_rect"))
    assert_sees_wall(cli, write_bag(tmp_path / "bag", [*records(RAW, raw_info), *rectified]))


def test_the_baseline_is_the_difference_of_the_two_projections(cli, tmp_path):
    def info(header, side):
        return camera_info_message(header, CAMERA, (side - 1) * BASELINE_M)

    assert_sees_wall(cli, write_bag(tmp_path / "bag", records(info=info)))


def test_a_rectified_pair_without_camera_infos_takes_two_numbers(cli, tmp_path):
    bag = write_bag(tmp_path / "bag", records(info=None))
    assert_sees_wall(cli, bag, "--hfov-deg", CAMERA.hfov_deg, "--baseline-m", BASELINE_M)


BAD_BAGS = {
    "baseline in /left/camera_info and /right/camera_info is 0": {
        "info": lambda header, side: plain_info(header, 0)
    },
    "-0.1 m, so left and right are swapped": {
        "images": PAIR[::-1],
        "info": lambda header, side: plain_info(header, 1 - side),
    },
    "images are swapped": {"images": PAIR[::-1]},
    "millimetres": {"info": lambda header, side: plain_info(header, side, 100)},
    "the right one is 320x240": {"images": (PAIR[0], PAIR[1][::2, ::2])},
    "stamps are 15 ms apart, and max_pair_gap": {"lag_ns": 15 * 10**6},
    "not rectified": {"images": RAW},
    "no CameraInfo on /left/camera_info": {"info": None},
}


@pytest.mark.parametrize("words", BAD_BAGS)
def test_a_bad_bag_gets_one_message_and_no_metres(cli, tmp_path, words):
    _, text, depths = run(cli, write_bag(tmp_path / "bag", records(**BAD_BAGS[words])))
    (message,) = (line for line in text.splitlines() if not line.startswith("stereo: saved"))
    assert words in message
    assert not any(depth.any() for depth in depths)


def test_a_lost_right_image_costs_only_its_own_frame(tmp_path):
    lost = (TOPICS[1], SECOND + SECOND // 10)
    bag = write_bag(tmp_path / "bag", [each for each in records(count=4) if each[:2] != lost])
    with open_recording(bag) as recording:
        first, lone, *rest = recording.pair_entries(with_depth=False)
        assert all(entry.frame().right is not None for entry in (first, *rest)) and len(rest) == 2
        with pytest.raises(ValueError, match="do not pair"):
            lone.frame()


def test_an_rgbd_cameras_infrared_pair_is_used_only_if_asked_for(cli, tmp_path):
    infrared = records(topics=("/infra1/image_rect_raw", "/infra2/image_rect_raw"))
    others = records((PAIR[0], WALL), lambda h, _: plain_info(h, 0), ("/color/raw", "/depth/raw"))
    bag = write_bag(tmp_path / "bag", [*infrared, *others])
    with open_recording(bag) as recording:
        assert recording.has_depth and not recording.has_pair
    assert cli("eval", bag, "--backend", "stereo", "--fail-under", "0.95")[0] == 0


def test_one_camera_is_told_that_stereo_needs_two(cli, tmp_path):
    code, text, _ = run(cli, write_bag(tmp_path / "bag", records(PAIR[:1])), "--backend", "stereo")
    assert code and "no stereo pair is found" in text


def stereo_folder(root, images=PAIR, **fields):
    write_folder(root, CAMERA, {"0": (images[0], WALL)})
    write_picture(root / "right/0.png", images[1])
    stated = json.loads((root / "camera.json").read_text())
    (root / "camera.json").write_text(json.dumps(stated | fields))
    return root


def test_a_folder_with_right_pictures_runs_and_scores_stereo(cli, tmp_path):
    images = pair((mottled(1), FOCAL_BASELINE / WALL_M - 12, EVERYWHERE))
    folder = stereo_folder(tmp_path / "in", images, baseline_m=BASELINE_M, right_cx=CAMERA.cx + 12)
    assert_sees_wall(cli, folder)
    code, table, _ = cli("eval", folder, "--fail-under", "within_5_percent=0.95")
    assert code == 0 and "stereo" in table


def test_a_folder_without_a_baseline_says_so(cli, tmp_path):
    code, text, _ = run(cli, stereo_folder(tmp_path / "in"))
    assert code and "camera.json is 0" in text and "baseline_m" in text


def ros_files(root):
    for side, name in enumerate(("left.yaml", "right.yaml")):
        info = raw_info(None, side).fields
        names = ("camera_matrix", "distortion_coefficients", "rectification_matrix")
        fields = zip((*names, "projection_matrix"), "kdrp", strict=True)
        document = {title: {"data": info[key].tolist()} for title, key in fields}
        (root / name).write_text(yaml.dump(document | {"image_width": 640, "image_height": 480}))
    return root / "left.yaml", root / "right.yaml"


def kalibr_file(root):
    (_, left), (_, right) = LENSES
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = right.T @ left, right.T @ [-BASELINE_M, 0, 0]
    chain = {
        f"cam{side}": {
            "intrinsics": [lens.fx, lens.fy, lens.cx, lens.cy],
            "distortion_model": "radtan",
            "distortion_coeffs": list(lens.distortion[:4]),
            "resolution": [640, 480],
        }
        for side, (lens, _) in enumerate(LENSES)
    }
    chain["cam1"]["T_cn_cnm1"] = pose.tolist()
    (root / "camchain.yaml").write_text(yaml.dump(chain))
    return [root / "camchain.yaml"]


def test_a_folder_of_raw_pictures_takes_two_calibration_files(cli, tmp_path):
    left, right = ros_files(tmp_path)
    folder = stereo_folder(tmp_path / "in", RAW)
    assert_sees_wall(cli, folder, "--calibration", left, "--right-calibration", right)


@pytest.mark.parametrize("files", [ros_files, kalibr_file])
def test_the_api_rectifies_a_pair_and_turns_its_pose(tmp_path, files):
    rig = StereoRig.from_files(*files(tmp_path))
    frame = Frame.from_pair(rig, *RAW, pose=np.eye(4))
    depth = load_backend("stereo")(frame).depth
    assert depth[round(frame.camera.cy), round(frame.camera.cx)] == pytest.approx(WALL_M, rel=0.02)
    # The rectified x axis runs along the baseline.
    np.testing.assert_allclose(frame.pose[:3, 0], LENSES[0][1][0], atol=1e-6)


def test_lenses_above_one_another_are_refused(tmp_path):
    left, right = ros_files(tmp_path)
    document = yaml.safe_load(right.read_text())
    p = document["projection_matrix"]["data"]
    p[3], p[7] = 0.0, p[3]
    right.write_text(yaml.dump(document))
    with pytest.raises(CalibrationError, match="side by side"):
        StereoRig.from_files(left, right)


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_disparity_is_a_depth_input_in_the_rectified_left_camera(cli, tmp_path, storage):
    disparity = disparity_message(header_message(SECOND, "optical"), FOCAL_BASELINE / WALL)
    given = [*records(RAW, raw_info, count=1), ("/disparity", SECOND, disparity)]
    bag = write_bag(tmp_path / ("in.bag" if storage == "ros1" else "in"), given, storage)
    assert_sees_wall(cli, bag, "--backend", "passthrough", backend="passthrough")
    with open_recording(bag) as recording:
        frame = next(recording.entries(with_depth=True)).frame()
    assert frame.camera == CAMERA
    assert np.abs(frame.rgb[..., 0].astype(int) - PAIR[0])[100:400, 100:500].mean() < 4


def test_a_disparitys_mark_for_no_match_is_not_far():
    """With the right camera's cx 5 pixels larger, stereo_image_proc writes 4 for no match."""
    disparity = np.full(CAMERA.shape, 20.0)
    disparity[:, :70] = disparity[200:220, 300:320] = 4
    disparity[0, 100:102] = np.nan, np.inf
    window = Message("sensor_msgs/msg/RegionOfInterest", x_offset=70, width=2**32 - 78)
    message = disparity_message(header_message(1, "optical"), disparity, valid_window=window)
    depth = message_to_depth(to_rosbags(message), "/disparity")
    np.testing.assert_allclose(depth, np.where(disparity == 20, WALL_M, np.nan))


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"t": 0.0}, "baseline of 0"), ({"t": -0.1}, "swapped"), ({"f": 0.0}, "focal")],
)
def test_an_uncalibrated_disparity_is_refused(fields, words):
    message = disparity_message(header_message(1, "optical"), WALL, **fields)
    with pytest.raises(CalibrationError, match=words):
        message_to_depth(to_rosbags(message), "/disparity")


def test_launch_arguments_remap_the_right_camera_and_disparity():
    given = {"right_topic": "/zed/right/image_rect", "disparity_topic": "/zed/disparity"}
    assert dict(camera_remappings(given)) == {
        "right/image": "/zed/right/image_rect",
        "right/camera_info": "/zed/right/camera_info",
        "disparity": "/zed/disparity",
    }
