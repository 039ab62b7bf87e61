import cv2
import numpy as np
import pytest

from depth_perception import Camera
from depth_perception.backends.mono.sharpening import sharpen_along_boundaries
from depth_perception.backends.mono.upsampling import Grid, upsample_depth
from depth_perception.geometry.poses import interpolate_poses, matrix_to_quaternion, pose_matrix
from depth_perception.geometry.registration import register_depth
from depth_perception.geometry.surface import depth_to_boundaries, depth_to_normals

CAMERA = Camera.from_hfov(160, 120, 60)


def plane(normal, distance, camera=CAMERA):
    x, y = camera.slopes()
    return (-distance / (normal[0] * x + normal[1] * y[:, None] + normal[2])).astype(np.float32)


def test_a_slanted_plane_has_its_normal_and_no_boundary():
    normal = np.array([0.36, -0.48, -0.8])
    depth = plane(normal, 2)
    np.testing.assert_allclose(
        depth_to_normals(depth, CAMERA), np.broadcast_to(normal, (120, 160, 3)), atol=1e-3
    )
    assert not depth_to_boundaries(depth).any()


def test_a_step_is_a_boundary_on_both_sides():
    depth = np.full((9, 9), 2, np.float32)
    depth[:, 5:] = 3
    assert np.flatnonzero(depth_to_boundaries(depth).all(0)).tolist() == [4, 5]


@pytest.mark.parametrize("edge", [78, 80, 82])
def test_upsampling_puts_the_jump_on_the_colour_edge_and_does_not_blend(edge):
    rgb = np.full((120, 160, 3), 200, np.uint8)
    rgb[:, :edge] = 40
    small = np.full((24, 32), 3, np.float32)
    small[:, :15], small[:, 15], small[:, 16] = 1, 1.7, 2.3
    colours = cv2.resize(rgb, (32, 24), interpolation=cv2.INTER_AREA)
    depth = upsample_depth(small, np.ones_like(small), colours, rgb, Grid(160, 120, 5, 5), 1.04)
    np.testing.assert_allclose(depth, np.where(rgb[..., 0] < 100, 1, 3), atol=1e-4)


def test_upsampling_does_not_print_texture_onto_a_surface():
    rgb = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    small = plane((0, -0.7, -0.7), 1, CAMERA.resized(32, 24))
    depth = upsample_depth(
        small, np.zeros_like(small), rgb[::5, ::5].copy(), rgb, Grid(160, 120, 5, 5), 1.04
    )
    np.testing.assert_allclose(depth[3:-3], plane((0, -0.7, -0.7), 1)[3:-3], rtol=2e-3)


def test_registration_shifts_by_parallax_and_leaves_the_shadow_unknown():
    source, target = Camera(100, 80, 100, 100, 49.5, 39.5), Camera(200, 160, 200, 200, 99.5, 79.5)
    depth = np.full((80, 100), 4, np.float32)
    depth[:, 40:60] = 1
    row = register_depth(depth, source, target, pose_matrix([0.1, 0, 0, 0, 0, 0, 1]))[80]
    assert np.flatnonzero(row == 1).tolist() == list(range(100, 140))
    assert np.flatnonzero(np.isnan(row)).tolist() == [*range(5), *range(85, 100)]


def test_quaternions_round_trip_and_blend():
    quarter_turn = pose_matrix([2, 0, 0, 0, 0, 1, 1])
    np.testing.assert_allclose(quarter_turn @ [1, 0, 0, 1], [2, 1, 0, 1], atol=1e-12)
    half_way = interpolate_poses(np.eye(4), quarter_turn, 0.5)
    np.testing.assert_allclose(
        matrix_to_quaternion(half_way), [0, 0, np.sin(np.pi / 8), np.cos(np.pi / 8)], atol=1e-12
    )
    assert half_way[0, 3] == 1


def test_sharpening_narrows_an_edge_at_a_boundary_and_leaves_the_rest():
    x = np.arange(40, dtype=np.float32)
    ramp = np.tile(np.clip((x - 16.5) / 6, 0, 1), (12, 1))
    ridge = np.tile(np.exp(-0.5 * (x - 19.5) ** 2), (12, 1))
    sharp = sharpen_along_boundaries(ramp, ridge)
    np.testing.assert_allclose(sharp[1:-1], np.tile(x > 19.5, (10, 1)), atol=0.06)
    np.testing.assert_array_equal(sharpen_along_boundaries(ramp, 0 * ridge), ramp)
