"""Objects of boxes, photographed with no need of Open3D."""

import numpy as np
import trimesh

from depth_perception import Camera
from depth_perception.geometry.mesh import Mesh
from depth_perception.geometry.poses import orbit_pose
from depth_perception.geometry.voxels import Cube, mesh_to_voxels
from depth_perception.reconstruction.three_views.triplets import Triplet
from depth_perception.reconstruction.three_views.views import AZIMUTHS_DEG, View
from depth_perception.rendering.scene import box, render
from depth_perception.rendering.studio import studio_picture

CAMERA = Camera.from_hfov(320, 240, 40)
# No mirror or turn maps it onto itself. It fills the unit cube from side to side.
HOOK = [
    box((0, -0.2, 0), (0.3, 0.3, 1.0)),
    box((0, 0.15, 0.35), (0.24, 0.4, 0.2)),
    box((0.275, -0.2, -0.3), (0.25, 0.2, 0.2)),
    box((-0.275, -0.2, 0.1), (0.25, 0.16, 0.16)),
]


def boxes_mesh(solids):
    joined = trimesh.util.concatenate(
        [trimesh.creation.box(transform=solid.world_from_unit) for solid in solids]
    )
    return Mesh(np.array(joined.vertices), np.array(joined.faces))


def triplet(solids=HOOK, elevation_deg=25, poses=None, camera=CAMERA):
    views, random = [], np.random.default_rng(0)
    for pose in poses or [orbit_pose(azimuth, elevation_deg, 2.8) for azimuth in AZIMUTHS_DEG]:
        depth, seen = render(solids, camera, pose)
        depth[seen < 0] = np.nan
        rgb = studio_picture(depth, camera, np.random.default_rng(1), random)
        views.append(View(camera, rgb, seen >= 0, pose, depth))
    mesh = boxes_mesh(solids)
    return Triplet(views, mesh_to_voxels(mesh, Cube(), 128), mesh.sample(2048, random))
