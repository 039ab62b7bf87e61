"""Poses reach `run` and `eval` from each kind of recording."""

import pytest
from support.drive import CAMERA, MOUNT, base_pose, straight
from support.files import SECOND, camera_records, odometry_record, write_bag
from support.plugins import environment_with_plugins

from benchmarks import tour
from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.io.messages.standard import Message, header_message, transform_message


@pytest.fixture(autouse=True)
def plugins(tmp_path, monkeypatch):
    environment_with_plugins(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def tf(topic, stamp, parent, child, pose):
    moved = transform_message(header_message(stamp, parent), child, pose)
    return topic, stamp, Message("tf2_msgs/msg/TFMessage", transforms=[moved])


def bag(path, source, late_ns=0, unit=1):
    frames = straight(10)
    records = [
        *camera_records(CAMERA, [frame.rgb for frame in frames]),
        *camera_records(CAMERA, [metres_to_millimetres(f.depth) for f in frames], "/depth/image"),
    ]
    if source != "odometry alone":
        records.append(tf("/tf_static", SECOND, "base", "optical", MOUNT))
    for index, frame in enumerate(frames):
        stamp, base = SECOND + index * SECOND // 10 + late_ns, base_pose(frame)
        if source == "tf":
            records.append(tf("/tf", stamp, "odom", "base", base))
        else:
            records.append(odometry_record(stamp, unit * base[0, 3]))
    return write_bag(path / "bag", records)


@pytest.mark.parametrize("source", ["tf", "odometry and a mount", "odometry alone", "folder"])
def test_eval_is_better_with_poses(cli, tmp_path, source):
    given = (
        tour.write(tmp_path / "in", straight(10)) if source == "folder" else bag(tmp_path, source)
    )
    code, _, warnings = cli(
        "eval", given, "--backend", "misjudging", "--fail-under", "abs_rel=0.15"
    )
    assert code == 0 and "pose" not in warnings


@pytest.mark.parametrize(
    ("fault", "cause"), [({"late_ns": 37 * SECOND}, "another clock"), ({"unit": 100}, "in metres")]
)
def test_run_names_bad_poses_once(cli, tmp_path, fault, cause):
    given = bag(tmp_path, "odometry and a mount", **fault)
    flags = ("--backend", "misjudging", "--save", "depth", "--out", tmp_path / "out")
    code, _, warnings = cli("run", given, *flags)
    assert code == 0 and warnings.count(cause) == 1
