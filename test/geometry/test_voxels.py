import numpy as np
import pytest
import trimesh
from support.turntable import boxes_mesh

from depth_perception.evaluation.shape_metrics import iou, point_metrics
from depth_perception.geometry.mesh import Mesh
from depth_perception.geometry.voxels import Cube, coarsened, in_other_cube, mesh_to_voxels, shell
from depth_perception.rendering.scene import box


def test_a_box_fills_every_voxel_that_it_touches():
    solid = mesh_to_voxels(boxes_mesh([box((0.1, 0, 0), (0.44, 0.2, 0.01))]), Cube(), 16)
    expected = np.zeros((16, 16, 16), bool)
    expected[6:14, 6:10, 7:9] = True
    np.testing.assert_array_equal(solid, expected)


def test_holes_and_reversed_triangles_do_not_empty_a_ball():
    ball = trimesh.creation.icosphere(3, 0.45)
    whole = mesh_to_voxels(Mesh(np.array(ball.vertices), np.array(ball.faces)), Cube(), 64)
    faces = np.delete(ball.faces, np.s_[::40], axis=0)
    faces[::2] = faces[::2, ::-1]
    assert whole.mean() == pytest.approx(4 / 3 * np.pi * (0.45 + 0.7 / 64) ** 3, rel=0.02)
    assert iou(mesh_to_voxels(Mesh(np.array(ball.vertices), faces), Cube(), 64), whole) > 0.995


def test_coarsening_moving_and_the_shell():
    grid = np.zeros((8, 8, 8), bool)
    grid[1:5, 2:6, 4:8] = True
    assert np.argwhere(coarsened(grid, 2)).tolist() == [[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]]
    np.testing.assert_array_equal(
        in_other_cube(grid, Cube(), Cube((-0.125, 0, 0))), np.roll(grid, 1, 0)
    )
    assert shell(grid).sum() == 4**3 - 2**3


def test_point_metrics_on_a_known_shift():
    points = np.random.default_rng(0).permutation(np.argwhere(np.ones((6, 6, 6))).astype(float))
    assert point_metrics(points + np.array([0.01, 0, 0]), points) == pytest.approx(
        {"chamfer": 0.01, "f_score": 1, "emd": 0.01}
    )
    assert point_metrics(points + np.array([0, 0.1, 0]), points)["f_score"] == 0
