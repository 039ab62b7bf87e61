"""Pose files however they were saved, their clocks, and TF and odometry that are passed on."""

import cv2
import numpy as np
import pytest
from support.files import (
    SECOND,
    camera_records,
    odometry_record,
    random_images,
    write_bag,
    write_folder,
)

from depth_perception import Camera, Pipeline, load_backend
from depth_perception.config import SourceConfig
from depth_perception.errors import InputError
from depth_perception.geometry.poses import pose_matrix
from depth_perception.io.messages.standard import (
    Message,
    header_message,
    transform_message,
)
from depth_perception.io.recordings import open_recording
from depth_perception.io.recordings.tables import read_trajectory
from depth_perception.io.writers.bag import writing_bag
from depth_perception.reconstruction.config import SceneConfig
from depth_perception.reconstruction.scenes.poses import choose_poses

CAMERA = Camera(64, 48, 50, 50, 31.5, 23.5)
RGB, DEPTH = random_images(1, CAMERA)[0], np.full((48, 64), 2, np.float32)
TRAJECTORY = "0.0 0.5 -1.5 0 0 0 0.6 0.8\n1.0 10.5 -1.5 0 0 0 0.6 0.8\n"


@pytest.mark.parametrize(
    "data",
    [
        TRAJECTORY.replace("\n", "\r\n").encode("utf-16"),
        TRAJECTORY.replace(" ", ", ").encode("utf-8-sig"),
        ("My run\nt,x,y,z,qx,qy,qz,qw\n" + TRAJECTORY.replace(" ", ",") + ",,,\n").encode(),
        TRAJECTORY.replace(" ", ";").replace(".", ",").encode(),
        TRAJECTORY.replace(" ", "\t").replace(".", ",").encode(),
        TRAJECTORY.replace(" ", "\u00a0").replace("-", "\u2212").encode(),
        (
            "# time tx ty tz qw qx qy qz\n" + TRAJECTORY.replace("0 0 0.6 0.8", "0.8 0 0 0.6")
        ).encode(),
        b"qw,qz,qy,qx,z,y,x,time\n0.8,0.6,0,0,0,-1.5,0.5,0\n0.8,0.6,0,0,0,-1.5,10.5,1\n",
        ("frame stamp x y z qx qy qz qw\n7 " + TRAJECTORY.replace("\n1", "\n8 1")).encode(),
        (
            "t [s] x [m] y [m] z [m] qx qy qz qw note\n" + TRAJECTORY.strip() + " at the door"
        ).encode(),
        ("Time Stamp,tx,ty,tz,qx,qy,qz,qw\n" + TRAJECTORY.replace(" ", ",")).encode(),
    ],
)
def test_a_trajectory_however_it_was_saved(tmp_path, data):
    (tmp_path / "t").write_bytes(data)
    assert [(stamp, list(values)) for stamp, values in read_trajectory(tmp_path / "t")] == [
        (0, [0.5, -1.5, 0, 0, 0, 0.6, 0.8]),
        (SECOND, [10.5, -1.5, 0, 0, 0, 0.6, 0.8]),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("#REF! 0 0 0 0 0 0 1", "#REF! is not a time"),
        ("2 0 0 0 1 0.5 3 2", "columns in order"),
        ("2 0 0 0 0 0 1", "7 fields"),
    ],
)
def test_a_line_that_is_no_pose_is_named(tmp_path, line, cause):
    (tmp_path / "t").write_text(TRAJECTORY + line)
    with pytest.raises(InputError, match=cause):
        read_trajectory(tmp_path / "t")


def places(source, trajectory):
    (path := source.parent / "trajectory.txt").write_text(trajectory)
    with open_recording(source, SourceConfig(hfov_deg=60.0)) as recording:
        pose_of, _ = choose_poses(recording, "", SceneConfig(poses=str(path)))
        poses = [pose_of(entry.name, entry.frame()) for entry in recording.entries(False)]
        return [None if pose is None else pose[0, 3] for pose in poses], recording.notes


def test_a_folders_frames_need_stamps_on_the_trajectorys_clock(tmp_path):
    root = write_folder(tmp_path / "a", CAMERA, dict.fromkeys(("01", "02"), (RGB, DEPTH)))
    with pytest.raises(InputError, match="no stamp"):
        places(root, TRAJECTORY)
    (root / "timestamps.txt").write_text("id,time\n1,0\n2,0.5\n")
    assert places(root, TRAJECTORY) == ([0.5, 5.5], [])
    (root / "timestamps.txt").write_text("01.png 1700000000\n02.png 1700000001\n")
    found, (note,) = places(root, TRAJECTORY)
    assert found == [None, None] and "one clock" in note
    for text, cause in (("01 1700000000000", "seconds"), ("a 1\nb 2", "picture's name")):
        (root / "timestamps.txt").write_text(text)
        with pytest.raises(InputError, match=cause):
            places(root, TRAJECTORY)


def test_a_videos_time_starts_at_zero(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (64, 48))
    for _ in range(3):
        writer.write(RGB)
    writer.release()
    assert places(tmp_path / "a.avi", TRAJECTORY)[0] == pytest.approx([0.5, 1.5, 2.5])


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_a_saved_bag_has_the_recordings_tf_and_odometry(tmp_path, storage):
    def tf(topic, stamp, parent, child, x):
        link = transform_message(
            header_message(stamp, parent), child, pose_matrix([x, 0, 0, 0, 0, 0, 1])
        )
        return topic, stamp, Message("tf2_msgs/msg/TFMessage", transforms=[link])

    records = [
        *camera_records(CAMERA, [DEPTH] * 2, "/depth/image"),
        odometry_record(SECOND, 1),
        odometry_record(2 * SECOND, 3),
    ]
    if storage == "mcap":
        records += [tf("/tf", stamp, "map", "odom", 10) for stamp in (SECOND, 2 * SECOND)]
        records += [
            tf("/tf_static", 1, "base", "arm", 0.25),
            tf("/tf_static", 2, "arm", "optical", 0.25),
        ]
    source = write_bag(tmp_path / ("a.bag" if storage == "ros1" else "a"), records, storage)
    pipeline = Pipeline(load_backend("passthrough"))
    with open_recording(source) as recording, writing_bag(tmp_path / "out") as bag:
        bag.carry_motion(recording)
        for entry in recording.entries(True):
            bag.write(pipeline(entry.frame()), 0)
    with open_recording(tmp_path / "out") as saved:
        assert saved.transform("odom", "base", 1_100_000_000)[0, 3] == pytest.approx(1.2)
        if storage == "mcap":
            assert saved.transform("map", "optical", 1_100_000_000)[0, 3] == pytest.approx(11.7)
