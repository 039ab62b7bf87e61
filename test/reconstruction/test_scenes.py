"""Fusion, which needs Open3D and its system libraries."""

import dataclasses

import numpy as np
import pytest
import trimesh
from support.files import SECOND, camera_records, write_bag

from benchmarks import tour
from depth_perception import Camera, Frame, Pipeline, load_backend
from depth_perception.backends import Backend, Stage, StageOptions
from depth_perception.geometry.pieces import label_pieces
from depth_perception.geometry.poses import matrix_to_quaternion, mounted_pose, transform_points
from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.io.messages.standard import (
    Message,
    header_message,
    quaternion_message,
    transform_message,
    vector_message,
)
from depth_perception.io.recordings import open_recording
from depth_perception.reconstruction.config import FusionConfig
from depth_perception.reconstruction.scenes.fusion import Fusion
from depth_perception.rendering.casting import MeshCaster
from depth_perception.rendering.mesh_files import read_mesh
from depth_perception.rendering.sensor_noise import Sensor, add_sensor_noise

pytestmark = pytest.mark.full
CAMERA = tour.CAMERA.resized(320, 240)
NARROW = Camera.from_hfov(160, 120, 30)
COARSE = ("--voxel-size", 0.02)


@pytest.fixture(scope="module")
def frames():
    return list(tour.frames(16, CAMERA, turns=0.2))


@pytest.fixture
def folder(frames, tmp_path):
    return tour.write(tmp_path / "tour", frames)


def fused(frames, backend=None, tracks=False, **options):
    fusion = Fusion(FusionConfig(**{"voxel_size": 0.02, **options}))
    pipeline = Pipeline(backend or load_backend("passthrough"))
    results = map(pipeline, frames)
    return fusion, [fusion.track(r) if tracks else fusion.add(r, r.frame.pose) for r in results]


def wall(depth, back=0.0):
    """Seen head on, from `back` metres behind the origin."""
    pose = np.eye(4)
    pose[2, 3] = -back
    rgb = np.full((*NARROW.shape, 3), 128, np.uint8)
    return Frame(NARROW, rgb, np.full(NARROW.shape, depth, np.float32), pose=pose)


def worst_error(vertices, percentile=99.5):
    assert len(vertices) > 5000
    return np.percentile(tour.distances(vertices), percentile)


def test_the_room_is_recovered_with_no_offset_even_from_one_frame(frames):
    # One view cannot carve what lies behind an edge.
    for some, percentile in ((frames, 99.5), (frames[:1], 95)):
        vertices = fused(some)[0].volume.mesh().vertices
        assert worst_error(vertices, percentile) < 0.02 and worst_error(vertices, 50) < 0.001


def test_colour_does_not_fade_over_many_frames(frames):
    random, frame = np.random.default_rng(0), frames[0]
    noisy = (
        random.normal((200, 100, 50), 5, frame.rgb.shape).round().astype(np.uint8)
        for _ in range(60)
    )
    fusion, _ = fused((dataclasses.replace(frame, rgb=rgb) for rgb in noisy), voxel_size=0.05)
    np.testing.assert_allclose(fusion.volume.mesh().colours.mean(0), (200, 100, 50), atol=1)


def test_odometry_follows_the_camera_and_skips_what_it_cannot_place(frames):
    elsewhere = list(tour.frames(2, CAMERA, turns=1))[1]
    blank = dataclasses.replace(frames[5], depth=np.full(CAMERA.shape, np.nan, np.float32))
    fusion, poses = fused([*frames[:6], elsewhere, blank, elsewhere, *frames[6:]], tracks=True)
    assert "fused 16 of 19" in fusion.summary() and "2 where tracking was lost" in fusion.summary()
    true_from_own = frames[0].pose @ np.linalg.inv(mounted_pose(0))
    np.testing.assert_allclose(true_from_own @ poses[-1], frames[-1].pose, atol=0.03)
    assert worst_error(transform_points(true_from_own, fusion.volume.mesh().vertices), 95) < 0.03


class Unsteady(Stage):
    """Right but for each frame's scale, and for a corner of which it is unsure."""

    random = np.random.default_rng(0)

    def __call__(self, frame, before):
        depth, sigma = (
            frame.depth * self.random.uniform(1.1, 1.3),
            np.full(CAMERA.shape, 0.1, np.float32),
        )
        depth[:60, :60], sigma[:60, :60] = 0.5, 1.0
        return before.guessed(depth=depth.astype(np.float32), sigma=sigma)


def test_a_guess_takes_its_scale_from_parallax_and_its_doubtful_part_is_left_out():
    frames = tour.frames(24, CAMERA, turns=0.25, radius=1.0)
    fusion, _ = fused(frames, Backend("unsteady", [Unsteady(StageOptions())]))
    assert worst_error(fusion.volume.mesh().vertices, 50) < 0.08
    assert np.linalg.norm(fusion.volume.mesh().vertices - (0, 0, 1.3), axis=1).min() > 1


def test_a_far_noisy_wall_is_one_sheet():
    sensor, random = Sensor(0.004, 2.0, 1.5), np.random.default_rng(0)
    walls = (wall(add_sensor_noise(wall(3.0).depth, sensor, random)) for _ in range(6))
    mesh = fused(walls, voxel_size=0.01)[0].volume.mesh()
    assert label_pieces(mesh).max() == 0 and abs(np.median(mesh.vertices[:, 2]) - 3) < 0.003
    assert np.isfinite(MeshCaster([mesh])(NARROW, np.eye(4)).depth[3:-3, 3:-3]).mean() > 0.995


def test_a_near_view_outweighs_a_far_one():
    mesh = fused([wall(3.52, back=3.0), wall(0.5)], voxel_size=0.01)[0].volume.mesh()
    depth = MeshCaster([mesh])(NARROW, np.eye(4)).depth
    assert np.median(depth) == pytest.approx(0.5, abs=0.002)


def test_a_crumb_leaves_the_mesh_and_the_cloud_and_a_small_object_stays():
    frame = wall(2.0)
    frame.depth[10:22, 10:22], frame.depth[50:100, 80:130] = 1.0, 1.0
    volume = fused([frame], voxel_size=0.01)[0].volume
    for found in (volume.mesh(), volume.cloud()):
        x = found.vertices[found.vertices[:, 2] < 1.5, 0]
        assert x.min() > -0.02 and x.max() > 0.13


class Unsure(Stage):
    """Its guess is the frame's depth, with a sigma that is the frame's red in hundredths."""

    def __call__(self, frame, before):
        return before.guessed(depth=frame.depth, sigma=frame.rgb[..., 0] / np.float32(100))


@pytest.mark.parametrize(
    ("sigmas", "expected"), [((10, 10), 2.0), ((0, 20), 1.95), ((20, 5), 2.045)]
)
def test_guesses_are_weighed_by_their_sigma_in_coarser_voxels(sigmas, expected):
    fusion, backend = Fusion(), Backend("unsure", [Unsure(StageOptions())])
    for depth, sigma in zip((1.95, 2.05), sigmas, strict=True):
        frame = wall(depth)
        frame.rgb[:] = sigma
        fusion.add(Pipeline(backend, outputs=())(frame), frame.pose)
    assert fusion.volume.voxel_size == 0.04
    assert np.median(fusion.volume.mesh().vertices[:, 2]) == pytest.approx(expected, abs=0.005)


def test_poses_in_a_national_grid_are_refused_and_not_rounded(frames):
    pose = frames[0].pose.copy()
    pose[0, 3] += 500_000
    assert "shift the poses" in fused([dataclasses.replace(frames[0], pose=pose)])[0].summary()


def test_cracks_of_one_pixel_do_not_cut_the_mesh(frames):
    cracked = frames[0].depth.copy()
    cracked[3::5], cracked[:, 3::5] = np.nan, np.nan
    whole, mended = (
        len(fused([dataclasses.replace(frames[0], depth=depth)])[0].volume.mesh().triangles)
        for depth in (frames[0].depth, cracked)
    )
    assert mended > 0.9 * whole


def test_a_full_map_stops_growing_and_says_so():
    fusion, _ = fused(tour.frames(30, CAMERA), max_memory=0.04, max_depth=3.0)
    assert "filled max_memory" in fusion.summary() and fusion.volume.grid.hashmap().size() < 2000


def test_the_command_writes_a_mesh_a_preview_and_pairs_that_train(cli, folder, frames, tmp_path):
    lines = (folder / "poses.txt").read_text().splitlines()
    wrong = frames[3].pose.copy()
    wrong[0, 3] += 0.1
    lines[3] = " ".join(["000003", *map(str, wrong.ravel())])
    lines[5] = "000005" + " -inf" * 16
    (folder / "poses.txt").write_text("\n".join(lines))
    out, pairs = tmp_path / "room.ply", tmp_path / "pairs"
    code, printed, _ = cli("reconstruct", "scene", folder, "--out", out, "--pairs", pairs, *COARSE)
    assert code == 0 and "1 with no pose" in printed and "14 well-aligned pairs of 15" in printed
    assert trimesh.load(out).visual.kind == "vertex" and (tmp_path / "room.preview.png").is_file()
    with open_recording(pairs) as recording:
        sample = next(recording.entries(with_depth=True)).load()
    np.testing.assert_allclose(sample.frame.depth, frames[0].depth, atol=0.001)
    assert np.nanmedian(np.abs(sample.reference - frames[0].depth)) < 0.01
    flags = ("--size", "tiny", "--steps", 2, "--no-export")
    assert (
        cli("train", "--network", "lapden", "--data", pairs, "--out", tmp_path / "run", *flags)[0]
        == 0
    )


@pytest.mark.parametrize("source", ["tf", "odometry topic", "file"])
def test_poses_come_from_a_bag_or_a_file(cli, frames, tmp_path, source):
    def tf(topic, stamp, parent, child, pose):
        moved = transform_message(header_message(stamp, parent), child, pose)
        return topic, stamp, Message("tf2_msgs/msg/TFMessage", transforms=[moved])

    records = [
        *camera_records(CAMERA, [frame.rgb for frame in frames]),
        *camera_records(CAMERA, [metres_to_millimetres(f.depth) for f in frames], "/depth/image"),
        tf("/tf_static", SECOND, "base", "optical", mount := mounted_pose(0.2, 10)),
    ]
    lines = ["# seconds x y z qx qy qz qw"]
    for index, frame in list(enumerate(frames))[1:]:
        stamp, base = SECOND + index * SECOND // 10, frame.pose @ np.linalg.inv(mount)
        lines.append(
            " ".join(map(str, [stamp / 1e9, *frame.pose[:3, 3], *matrix_to_quaternion(frame.pose)]))
        )
        if source == "tf":
            records += [
                tf("/tf", stamp, "odom", "base", base),
                tf("/tf", stamp, "map", "odom", frame.pose),
            ]
        elif source == "odometry topic":
            pose = Message(
                "geometry_msgs/msg/Pose",
                position=vector_message(base[:3, 3], "geometry_msgs/msg/Point"),
                orientation=quaternion_message(matrix_to_quaternion(base)),
            )
            pose = Message("geometry_msgs/msg/PoseWithCovariance", pose=pose)
            header = header_message(stamp, "odom")
            records.append(
                (
                    "/odom",
                    stamp,
                    Message(
                        "nav_msgs/msg/Odometry", header=header, child_frame_id="base", pose=pose
                    ),
                )
            )
    (file := tmp_path / "poses.tum").write_text("\r\n".join(lines), encoding="utf-8-sig")
    flags = (
        "--poses",
        file if source == "file" else "auto",
        "--out",
        tmp_path / "room.ply",
        *COARSE,
    )
    code, printed, _ = cli("reconstruct", "scene", write_bag(tmp_path / "bag", records), *flags)
    assert code == 0 and "fused 15 of 16" in printed
    assert worst_error(read_mesh(tmp_path / "room.ply").vertices) < 0.02


def test_a_glb_has_y_up_and_a_cloud_no_faces(cli, folder, tmp_path):
    assert cli("reconstruct", "scene", folder, "--out", tmp_path / "a.glb", *COARSE)[0] == 0
    assert (
        cli(
            "reconstruct", "scene", folder, "--out", tmp_path / "b.ply", "--kind", "cloud", *COARSE
        )[0]
        == 0
    )
    x, y, z = read_mesh(tmp_path / "a.glb").vertices.T
    assert worst_error(np.c_[x, -z, y]) < 0.02
    assert isinstance(trimesh.load(tmp_path / "b.ply"), trimesh.PointCloud)


def test_bad_input_is_named_and_loses_nothing(cli, folder, tmp_path):
    out = tmp_path / "room.ply"
    out.write_text("earlier")
    cases = {
        "raise voxel_size": ("--voxel-size", 0.0002),
        "no surface was found": ("--max-depth", 0.2),
        "--poses missing.txt": ("--poses", "missing.txt"),
        "is not empty": ("--pairs", folder),
        "needs a depth sensor": ("--pairs", tmp_path / "pairs", "--backend", "mono"),
    }
    for text, flags in cases.items():
        code, _, error = cli("reconstruct", "scene", folder, "--out", out, "--overwrite", *flags)
        assert code == 1 and text in error
    assert "exists" in cli("reconstruct", "scene", folder, "--out", out)[2]
    assert "cannot write" in cli("reconstruct", "scene", folder, "--out", out / "a.ply", *COARSE)[2]
    assert out.read_text() == "earlier"
