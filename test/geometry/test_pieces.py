import numpy as np

from depth_perception.geometry.mesh import Mesh
from depth_perception.geometry.pieces import label_pieces, without_crumbs

# One triangle, a vertex of none, and a strip of three.
_POINTS = np.arange(27, dtype=np.uint8).reshape(9, 3)
MESH = Mesh(_POINTS / 2, np.array([[4, 5, 6], [0, 1, 2], [5, 7, 6], [6, 7, 8]]), _POINTS)


def test_pieces_are_joined_by_their_vertices():
    assert label_pieces(MESH).tolist() == [0, 0, 0, 1, 2, 2, 2, 2, 2]


def test_crumbs_go_and_the_rest_keeps_its_corners_and_colours():
    assert len(without_crumbs(MESH, 1).triangles) == 4
    for least in (2, 100):
        left = without_crumbs(MESH, least)
        np.testing.assert_array_equal(left.colours, _POINTS[4:])
        np.testing.assert_array_equal(
            left.vertices[left.triangles], MESH.vertices[MESH.triangles[[0, 2, 3]]]
        )
