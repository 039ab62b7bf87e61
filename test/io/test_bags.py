import shutil

import numpy as np
import pytest
from support.files import SECOND, camera_records, random_images, write_bag

from depth_perception import Camera
from depth_perception.config import SourceConfig
from depth_perception.errors import CalibrationError, ConfigError, InputError, TransformError
from depth_perception.geometry.poses import pose_matrix
from depth_perception.io.messages.standard import Message, header_message, transform_message
from depth_perception.io.recordings import open_recording

CAMERA = Camera(64, 48, 50, 50, 31.5, 23.5)
IMAGES = random_images(12, CAMERA)
DEPTHS = [np.full((48, 64), 1000 + index, np.uint16) for index in range(12)]


def read(path, with_depth=False, **options):
    with open_recording(path, SourceConfig(**options)) as recording:
        return [entry.load().frame for entry in recording.entries(with_depth)], recording.notes


def tf(topic, stamp, parent, child, x):
    transform = transform_message(
        header_message(stamp, parent), child, pose_matrix([x, 0, 0, 0, 0, 0, 1])
    )
    return topic, stamp, Message("tf2_msgs/msg/TFMessage", transforms=[transform])


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("mcap", None),
        ("mcap", "STORAGE"),
        ("mcap", "FILE"),
        ("sqlite3", None),
        ("sqlite3", "MESSAGE"),
        ("sqlite3", "FILE"),
        ("ros1", None),
        ("ros1", "LZ4"),
    ],
)
def test_every_kind_of_bag_gives_the_same_frames(tmp_path, storage, compression):
    records = [
        *camera_records(CAMERA, IMAGES),
        *camera_records(CAMERA, DEPTHS, "/depth/image", offset_ns=10**6),
    ]
    path = write_bag(
        tmp_path / ("a.bag" if storage == "ros1" else "a"), records, storage, compression
    )
    lone = path if storage == "ros1" else next(path.glob("a.*"))
    moved = shutil.copy(lone, tmp_path / f"où est #1? {lone.name}")
    for source in (path, moved):
        frames, notes = read(source, with_depth=True)
        np.testing.assert_array_equal([frame.rgb for frame in frames], IMAGES)
        np.testing.assert_allclose(
            [frame.depth[0, 0] for frame in frames], 1 + np.arange(12) / 1000, rtol=1e-6
        )
        assert (frames[1].camera, frames[1].stamp_ns, frames[1].frame_id, notes) == (
            CAMERA,
            1_100_000_000,
            "optical",
            [],
        )


def test_splits_are_read_in_order(tmp_path):
    records = list(camera_records(CAMERA, IMAGES))
    (tmp_path / "bag").mkdir()
    for index in range(12):
        part = write_bag(tmp_path / f"part_{index}", records[2 * index : 2 * index + 2])
        shutil.move(part / f"part_{index}.mcap", tmp_path / "bag")
    np.testing.assert_array_equal([frame.rgb for frame in read(tmp_path / "bag")[0]], IMAGES)


@pytest.mark.parametrize(
    ("storage", "compression"), [("mcap", None), ("sqlite3", None), ("ros1", None), ("ros1", "BZ2")]
)
def test_a_truncated_bag_yields_its_start_and_says_so(tmp_path, storage, compression):
    path = write_bag(
        tmp_path / ("a.bag" if storage == "ros1" else "a"),
        camera_records(CAMERA, IMAGES),
        storage,
        compression,
    )
    file = path if storage == "ros1" else next(path.glob("a.*"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    frames, notes = read(path)
    assert 3 <= len(frames) < 12
    np.testing.assert_array_equal([frame.rgb for frame in frames], IMAGES[: len(frames)])
    assert "truncated" in notes[0]


@pytest.mark.parametrize("name", ["x.bag", "x.mcap", "x.db3", "x.mcap.zstd", "x.mp4", "x.mat"])
def test_a_file_of_rubbish_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(5000))
    with pytest.raises(InputError, match=name):
        read(tmp_path / name)


def test_two_cameras_are_listed_and_one_can_be_picked(tmp_path):
    wide = Camera.from_hfov(64, 48, 100)
    path = write_bag(
        tmp_path / "a",
        [*camera_records(CAMERA, IMAGES), *camera_records(wide, IMAGES, "/rear/image_raw")],
    )
    with pytest.raises(ConfigError, match="--image-topic: /cam/image_raw, /rear/image_raw"):
        read(path)
    assert read(path, image_topic="rear/image_raw")[0][0].camera == wide


def test_unaligned_depth_is_registered_by_tf_or_a_parameter_or_refused(tmp_path):
    records = [
        *camera_records(CAMERA, IMAGES),
        *camera_records(CAMERA, DEPTHS, "/depth/image", "depth_optical"),
    ]
    bare = write_bag(tmp_path / "bare", records)
    with pytest.raises(CalibrationError, match="aligned_depth_to_color"):
        read(bare, with_depth=True)
    linked = write_bag(
        tmp_path / "linked", [*records, tf("/tf_static", SECOND, "optical", "depth_optical", 0.1)]
    )
    for frames, _ in (read(linked, True), read(bare, True, depth_to_color="0.1 0 0 0 0 0 1")):
        assert np.flatnonzero(np.isnan(frames[0].depth[20])).tolist() == [0, 1, 2, 3, 4]


def test_another_cameras_depth_never_borrows_the_colour_cameras_lens(tmp_path):
    depths = camera_records(CAMERA, DEPTHS, "/depth/image", "other", offset_ns=9 * SECOND)
    records = [
        record for record in (*camera_records(CAMERA, IMAGES), *depths) if "info" not in record[0]
    ]
    with open_recording(
        write_bag(tmp_path / "a", records), SourceConfig(hfov_deg=60.0)
    ) as recording:
        entry = next(recording.entries(True, depth_leads=True))
        with pytest.raises(CalibrationError, match="backend mono"):
            entry.load()


def test_poses_are_interpolated_and_never_made_up(tmp_path):
    moves = [tf("/tf", SECOND, "odom", "base", 1), tf("/tf", 2 * SECOND, "odom", "base", 3)]
    path = write_bag(
        tmp_path / "a",
        [*camera_records(CAMERA, IMAGES), *moves, tf("/tf_static", SECOND, "base", "optical", 0.5)],
    )
    with open_recording(path) as recording:
        assert recording.transform("odom", "optical", 1_250_000_000)[0, 3] == pytest.approx(2)
        assert recording.transform("optical", "base", 9 * SECOND)[0, 3] == pytest.approx(-0.5)
        with pytest.raises(TransformError):
            recording.transform("odom", "optical", 9 * SECOND)


@pytest.mark.full
def test_the_spot_bags(data):
    colour, depth = (
        data / "bags" / "spot_compressed.bag",
        data / "bags" / "spot_compressedDepth.bag",
    )
    with pytest.raises(ConfigError, match=r"frontleft.*hand_color.*hand_mono"):
        read(colour)
    (frame,), _ = read(
        colour, image_topic="/spot/camera/hand_color/image/compressed", hfov_deg=60.0
    )
    assert frame.rgb.std(axis=2).mean() > 1
    (measured,), _ = read(depth, True, hfov_deg=80.0)
    assert measured.depth.shape == (240, 424) and 0.3 < np.nanmedian(measured.depth) < 5


@pytest.mark.full
def test_a_realsense_recording_is_aligned_as_the_sdk_aligns_it(data):
    rs = pytest.importorskip("pyrealsense2")
    path = data / "bags" / "realsense_single_depth_color_640x480.bag"
    (frame,), _ = read(path, with_depth=True)
    settings, pipeline = rs.config(), rs.pipeline()
    settings.enable_device_from_file(str(path))
    pipeline.start(settings)
    aligned = rs.align(rs.stream.color).process(pipeline.wait_for_frames())
    depth, rgb = (
        np.array(part.get_data()) for part in (aligned.get_depth_frame(), aligned.get_color_frame())
    )
    pipeline.stop()
    np.testing.assert_array_equal(frame.rgb, rgb)
    assert np.mean(np.isfinite(frame.depth) == (depth > 0)) > 0.95
    assert np.nanmedian(np.abs(frame.depth - depth / 1000)[depth > 0]) < 0.015
