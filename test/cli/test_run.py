import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
import trimesh
from rosbags.highlevel import AnyReader
from support.files import camera_records, write_bag, write_folder, write_picture

from depth_perception import Camera
from depth_perception.io.messages.codec import message_to_depth
from depth_perception.io.writers.results import Writer


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def bag(tmp_path, photo):
    return write_bag(tmp_path / "input", camera_records(photo.camera, [photo.rgb] * 9))


def test_a_photograph_gives_depth_preview_and_cloud(cli, tmp_path, photo, mono):
    write_picture(tmp_path / "my phöto.PNG", photo.rgb)
    calibration = write_folder(tmp_path / "camera", photo.camera, {}) / "camera.json"
    command = (
        "run",
        tmp_path / "my phöto.PNG",
        "--calibration",
        calibration,
        "--out",
        out := tmp_path / "out",
    )
    assert cli(*command)[0] == 0
    assert {"cloud/my phöto.ply", "depth/my phöto.png", "preview/my phöto.png"} < set(files(out))
    expected = mono(photo).depth
    np.testing.assert_allclose(
        cv2.imread(str(out / "depth/my phöto.png"), -1) / 1000, expected, atol=1e-3
    )
    assert Camera.from_file(out / "depth_camera.json") == photo.camera
    header, body = (out / "cloud/my phöto.ply").read_bytes().split(b"end_header\n")
    vertices = np.frombuffer(body, [("xyz", "<f4", 3), ("rgba", "u1", 4)])
    assert f"element vertex {len(vertices)}\n".encode() in header
    assert vertices["xyz"][-1, 2] == pytest.approx(expected[-2, -2], abs=1e-3)
    assert vertices["rgba"][-1].tolist() == [*photo.rgb[-2, -2], 255]

    code, _, error = cli(*command)
    assert (code, error.count("\n")) == (1, 1) and "--overwrite" in error
    assert cli(*command, "--overwrite")[0] == 0


def test_filled_pixels_are_marked_beside_the_depth_and_in_the_cloud(cli, tmp_path, rooms):
    command = ("run", rooms, "--out", tmp_path, "--save", "depth,cloud", "--overwrite")
    assert cli(*command, "--cloud-decimation", 1)[0] == 0
    was_measured = cv2.imread(str(rooms / "depth/a.png"), -1) > 0
    assert cv2.imread(str(tmp_path / "depth/a.png"), -1).all()
    assert np.array_equal(cv2.imread(str(tmp_path / "measured/a.png"), -1), 255 * was_measured)
    cloud = trimesh.load(tmp_path / "cloud/a.ply").metadata["_ply_raw"]["vertex"]["data"]
    assert set(cloud["measured"]) == {0, 1}
    assert (cloud["measured"] == 0).sum() == pytest.approx((~was_measured).sum(), rel=0.1)

    assert cli(*command, "--backend", "mono", "--max-frames", 1)[0] == 0
    assert not cv2.imread(str(tmp_path / "measured/a.png"), -1).any()


def test_a_bag_gives_a_video_and_a_bag_with_the_nodes_topics(cli, tmp_path, bag, photo, mono):
    assert cli("run", bag, "--out", tmp_path / "out", "--save", "video,bag")[0] == 0
    assert cv2.VideoCapture(str(tmp_path / "out/preview.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 9
    with AnyReader([tmp_path / "out/bag"]) as reader:
        last = {c.topic: reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()}
        assert reader.topics["/depth_perception/points"].msgcount == 9
    depth = last["/depth_perception/depth/image"]
    assert (depth.header.frame_id, depth.header.stamp.nanosec) == ("optical", 800_000_000)
    np.testing.assert_allclose(message_to_depth(depth, ""), mono(photo).depth, atol=1e-3)


def test_a_corrupt_frame_is_skipped_and_counted(cli, tmp_path, photo):
    write_picture(tmp_path / "in/a.jpg", photo.rgb)
    (tmp_path / "in/b.jpg").write_bytes((tmp_path / "in/a.jpg").read_bytes()[:9000])
    code, _, error = cli(
        "run", tmp_path / "in", "--hfov-deg", 40, "--out", tmp_path / "out", "--save", "depth"
    )
    assert code == 0 and "skipped 1 of 2" in error and "b.jpg" in error
    assert files(tmp_path / "out/depth") == ["a.png"]
    code, _, error = cli("run", tmp_path / "in/b.jpg", "--hfov-deg", 40, "--out", tmp_path / "none")
    assert code == 1 and "b.jpg" in error and not (tmp_path / "none").exists()


def test_an_interrupted_run_leaves_no_half_file_and_keeps_the_earlier_ones(
    cli, tmp_path, bag, monkeypatch
):
    command = (
        "run",
        bag,
        "--out",
        out := tmp_path / "out",
        "--save",
        "depth,video,bag",
        "--overwrite",
    )
    cli(*command)
    before = {name: (out / name).read_bytes() for name in files(out)}
    save = Writer.save

    def interrupt(self, index, *rest):
        if index == 6:
            raise KeyboardInterrupt
        return save(self, index, *rest)

    monkeypatch.setattr(Writer, "save", interrupt)
    assert cli(*command)[0] == 130
    assert {name: (out / name).read_bytes() for name in files(out)} == before


def test_the_input_is_never_written_over(cli, tmp_path, photo):
    folder = write_folder(
        tmp_path / "set", photo.camera, {"a": (photo.rgb, np.ones((480, 640), np.float32))}
    )
    for source in (folder, folder / "rgb", folder / "rgb/a.png"):
        code, _, error = cli(
            "run", source, "--backend", "mono", "--hfov-deg", 40, "--out", folder, "--overwrite"
        )
        assert code == 1 and "another --out" in error
    assert (cv2.imread(str(folder / "depth/a.png"), -1) == 1000).all()


def test_frames_of_several_cameras_each_get_theirs(cli, tmp_path, photo):
    write_picture(tmp_path / "in/a.png", photo.rgb)
    write_picture(tmp_path / "in/b.png", photo.rgb[:360])
    cli("run", tmp_path / "in", "--hfov-deg", 40, "--out", tmp_path / "out")
    cameras = json.loads((tmp_path / "out/depth_camera.json").read_text())["per_frame"]
    assert [camera["height"] for camera in cameras.values()] == [480, 360]


def test_frames_that_are_saved_side_by_side_each_get_their_own_file(cli, tmp_path):
    camera = Camera.from_hfov(320, 240, 60)
    frames = {
        f"{n}": (np.zeros((240, 320, 3), np.uint8), np.full((240, 320), n, np.float32))
        for n in range(1, 61)
    }
    folder = write_folder(tmp_path / "set", camera, frames)
    assert cli("run", folder, "--backend", "passthrough", "--out", tmp_path / "out")[0] == 0
    assert [cv2.imread(str(tmp_path / f"out/depth/{n}.png"), -1).mean() for n in frames] == [
        1000 * int(n) for n in frames
    ]


def test_help_imports_nothing_heavy():
    script = (
        "import sys; import depth_perception.cli; assert not {'numpy', 'cv2'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_errors_name_the_cause_and_the_flags(cli, tmp_path, photo):
    write_picture(picture := tmp_path / "a.jpg", photo.rgb)
    assert "(here: --calibration, --hfov-deg)" in cli("run", picture, "--out", tmp_path / "out")[2]
    code, _, error = cli("run", picture, "--backend", "complete", "--out", tmp_path / "out")
    assert code == 1 and "has no depth, which complete needs" in error


def test_a_missing_transform_and_an_earlier_runs_files_are_reported(cli, tmp_path, bag):
    command = ("run", bag, "--out", tmp_path / "out", "--save", "depth", "--overwrite")
    warnings = cli(*command, "--base-frame", "nope", "--max-frames", 3)[2]
    assert warnings.count("to 'nope'") == 1 and "still holds" not in warnings
    assert "still holds 2 files" in cli(*command, "--max-frames", 1)[2]
