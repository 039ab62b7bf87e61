"""Colour and depth from bags and folders: one camera, one rectification, and metres."""

import dataclasses

import numpy as np
import pytest
from support.files import camera_records, random_images, write_bag, write_folder, write_picture

from depth_perception import Camera, Frame, Pipeline, load_backend
from depth_perception.config import SourceConfig
from depth_perception.errors import InputError
from depth_perception.io.recordings import open_recording

CAMERA = Camera(64, 48, 50, 50, 31.5, 23.5)
LENS = dataclasses.replace(CAMERA, distortion=(-0.2, 0.05, 0, 0, 0))
IMAGES = random_images(6, CAMERA)
COUNTS = np.random.default_rng(0).integers(500, 3000, (48, 64)).astype(np.uint16)


def read(path, **options):
    with open_recording(path, SourceConfig(**options)) as recording:
        return [entry.frame() for entry in recording.entries(True, depth_leads=True)]


def with_stale_p(records):
    for topic, stamp, message in records:
        if topic.endswith("camera_info"):
            message.fields["p"] = np.array([277.0, 0, 160, 0, 0, 277, 120, 0, 0, 0, 1, 0])
        yield topic, stamp, message


@pytest.mark.parametrize(
    ("colour", "depth", "options", "camera"),
    [
        ("/color/image_rect_raw", "/aligned_depth_to_color/image_raw", {}, LENS),
        ("/color/image_raw", "/depth/image_rect_raw", {}, LENS),
        ("/color/image_rect", "/depth/image_raw", {}, CAMERA),
        ("/color/image_raw", "/depth/image_raw", {"hfov_deg": 90.0}, Camera.from_hfov(64, 48, 90)),
    ],
)
def test_aligned_depth_stays_on_its_pixels(tmp_path, colour, depth, options, camera):
    records = [*camera_records(LENS, IMAGES, colour), *camera_records(LENS, [COUNTS], depth)]
    (frame,) = read(write_bag(tmp_path / "a", records), **options)
    np.testing.assert_allclose(frame.depth, COUNTS / 1000, rtol=1e-6)
    assert frame.camera == camera


@pytest.mark.parametrize("colour", ["/color/image_raw", "/color/image_rect"])
def test_a_simulators_stale_projection_is_not_used(tmp_path, colour):
    records = [
        *camera_records(CAMERA, IMAGES, colour),
        *camera_records(CAMERA, [COUNTS], "/depth/image_rect_raw"),
    ]
    (frame,) = read(write_bag(tmp_path / "a", with_stale_p(records)))
    np.testing.assert_allclose(frame.depth, COUNTS / 1000, rtol=1e-6)
    assert frame.camera == CAMERA


@pytest.mark.parametrize(("frame_id", "pose"), [("optical", ""), ("ir", "0.05 0 0 0 0 0 1")])
def test_depth_between_colour_images_keeps_the_colour_camera(tmp_path, frame_id, pose):
    slow = [record for index, record in enumerate(camera_records(CAMERA, IMAGES)) if index % 4 < 2]
    depths = camera_records(
        CAMERA.resized(32, 24), [COUNTS[::2, ::2]] * 6, "/depth/image", frame_id
    )
    frames = read(write_bag(tmp_path / "a", [*slow, *depths]), depth_to_color=pose)
    assert [frame.rgb is None for frame in frames] == [False, True] * 3
    assert {(frame.camera, frame.frame_id) for frame in frames} == {(CAMERA, "optical")}
    np.testing.assert_array_equal(frames[0].depth, frames[1].depth)


def test_float_depth_takes_a_stated_unit_and_is_refused_in_a_wrong_one(tmp_path):
    def bag(name, depth):
        return write_bag(
            tmp_path / name, camera_records(CAMERA, [np.float32(depth)], "/depth/image")
        )

    millimetres, metres = bag("mm", COUNTS), bag("m", COUNTS / 1000)
    np.testing.assert_allclose(read(millimetres, depth_scale=0.001)[0].depth, COUNTS / 1000, 1e-6)
    with pytest.raises(InputError, match="for millimetres"):
        read(millimetres)
    with pytest.raises(InputError, match="leave it at 0"):
        read(metres, depth_scale=0.001)
    with pytest.raises(InputError, match="negative"):
        read(bag("opengl", COUNTS / -1000))


@pytest.mark.parametrize("wall_mm", [45, 200, 6000])
def test_millimetres_given_to_the_api_are_never_far_or_free(wall_mm):
    depth = np.full((48, 64), wall_mm, np.float32)
    depth[:10] = 0
    pipeline = Pipeline(load_backend("passthrough"), camera_height=1.0, camera_pitch_deg=0)
    result = pipeline(Frame(CAMERA, depth=depth, stamp_ns=10**9))
    assert np.isnan(result.estimate.depth).all()
    assert not result.safety.go and "not metres" in result.safety.problem


def test_a_simulators_sky_at_its_far_plane_is_metres():
    depth = np.full((48, 64), 1000, np.float32)
    depth[45:] = 12
    assert load_backend("passthrough")(Frame(CAMERA, depth=depth)).problem is None


@pytest.mark.parametrize(
    ("topic", "dtype", "is_noted"),
    [
        ("/depth/confidence_map", np.float32, False),
        ("/stereo/disparity/image", np.float32, False),
        ("/depth_camera/ir/image_raw", np.uint16, False),
        ("/boson/image_celsius", np.float32, True),
    ],
)
def test_other_numbers_are_not_taken_for_depth_or_colour(tmp_path, topic, dtype, is_noted):
    other = camera_records(CAMERA, [(COUNTS / 100).astype(dtype)], topic)
    with open_recording(
        write_bag(tmp_path / "a", [*camera_records(CAMERA, IMAGES), *other])
    ) as bag:
        assert not bag.has_depth and bool(bag.notes) == is_noted
        assert len(list(bag.entries(False))) == 6


def folder(root, colours, depths):
    write_folder(root, CAMERA, {})
    for name in colours:
        write_picture(root / "rgb" / f"{name}.png", IMAGES[0])
    for index, name in enumerate(depths):
        write_picture(
            root / "depth" / f"{name}.png", np.full((48, 64), 1000 * (index + 1), np.uint16)
        )
    return root


@pytest.mark.parametrize(
    ("colours", "depths"),
    [
        (["color_0009", "color_0010"], ["depth_9", "depth_10"]),
        (["frame-000.color", "frame-001.color"], ["frame-000.depth", "frame-001.depth"]),
        (["1305031229.528748", "1305031229.564"], ["1305031229.531", "1305031229.561"]),
    ],
)
def test_depth_files_with_other_names_find_their_pictures(tmp_path, colours, depths):
    assert [frame.depth[0, 0] for frame in read(folder(tmp_path, colours, depths))] == [1, 2]


@pytest.mark.parametrize("depths", [["d0", "d1"], ["near", "far"]])
def test_depth_files_that_match_no_picture_are_not_passed_over(tmp_path, depths):
    with open_recording(folder(tmp_path, ["c1", "c2"], depths)) as recording:
        assert recording.has_depth and len(list(recording.entries(with_depth=False))) == 2
        with pytest.raises(InputError, match="depth/ match no picture"):
            recording.entries(with_depth=True)


@pytest.mark.parametrize("per_metre", [1, 1000])
def test_a_float_tiff_in_metres_or_in_the_folders_unit(tmp_path, per_metre):
    write_picture(tmp_path / "depth" / "a.tiff", np.full((48, 64), 2 * per_metre, np.float32))
    assert read(folder(tmp_path, ["a"], []))[0].depth[0, 0] == pytest.approx(2)


def test_a_view_from_the_air_is_metres_once_that_is_stated(tmp_path):
    depth = np.full((48, 64), 120, np.float32)
    bag = write_bag(tmp_path / "a", camera_records(CAMERA, [depth], "/depth/image"))
    for frame in (*read(bag, depth_scale=1.0), Frame(CAMERA, depth=depth, allow_far_depth=True)):
        np.testing.assert_array_equal(load_backend("passthrough")(frame).depth, depth)


def test_a_depth_folder_under_another_name_is_used_or_named(tmp_path):
    root = write_folder(
        tmp_path,
        CAMERA,
        {"a": (np.zeros((*CAMERA.shape, 3), np.uint8), np.ones(CAMERA.shape, np.float32))},
    )
    (root / "rgb").rename(root / "RGB")
    (root / "depth").rename(root / "Depths")
    np.testing.assert_allclose(next(open_recording(root).entries(True)).frame().depth, 1)
    (root / "Depths").rename(root / "depth_colormap")
    recording = open_recording(root)
    assert not recording.has_depth and "depth_colormap is left out" in recording.notes[0]
