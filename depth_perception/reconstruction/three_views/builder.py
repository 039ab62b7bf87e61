"""A folder of meshes to view triplets, each from a random rig and with a random look."""

import math
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from tqdm import tqdm

from depth_perception.camera import Camera
from depth_perception.errors import InputError
from depth_perception.geometry.mesh import Mesh
from depth_perception.geometry.poses import orbit_pose, rotation_pose
from depth_perception.geometry.voxels import Cube, mesh_to_voxels
from depth_perception.reconstruction.config import BuilderConfig
from depth_perception.reconstruction.three_views.hull import FINE
from depth_perception.reconstruction.three_views.triplets import Triplet
from depth_perception.reconstruction.three_views.views import AZIMUTHS_DEG, View
from depth_perception.rendering.casting import MeshCaster, load_open3d
from depth_perception.rendering.mesh_files import MESH_SUFFIXES, find_meshes, read_mesh
from depth_perception.rendering.studio import studio_picture
from depth_perception.utils.claims import new_folder
from depth_perception.utils.cores import usable_cores

_PICTURE_PX = 256
_POINTS = 8192
_Z_FROM_UP = {"y": [math.pi / 2, 0.0, 0.0], "z": [0.0, 0.0, 0.0]}


def build_triplets(meshes: Path, out: Path, config: BuilderConfig) -> int:
    """Write `out/<mesh>/<number>/`, and return how many."""
    if not (paths := find_meshes(meshes)):
        raise InputError(f"{meshes}: no folder with meshes ({', '.join(MESH_SUFFIXES)}) in it")
    load_open3d()
    for path in paths:
        read_mesh(path)

    def build(path: Path) -> None:
        mesh, name = read_mesh(path).normalised(), path.relative_to(meshes)
        mesh = mesh.moved(rotation_pose(_Z_FROM_UP[config.up]))
        for number in range(config.triplets):
            random = np.random.default_rng([config.seed, zlib.crc32(bytes(name)), number])
            varied = _varied(mesh, random) if number else mesh
            photograph(varied, random).save(out / name / f"{number:03d}")

    with new_folder(out), ThreadPoolExecutor(usable_cores()) as pool:
        list(tqdm(pool.map(build, paths), total=len(paths), unit="mesh", delay=2))
    return len(paths) * config.triplets


def photograph(mesh: Mesh, random: np.random.Generator) -> Triplet:
    """The mesh, which has z up, on a turntable."""
    mesh = mesh.moved(rotation_pose([0.0, 0.0, random.uniform(0, 2 * math.pi)])).normalised()
    hfov_deg, elevation_deg = random.uniform(15, 50), max(random.uniform(-4, 40), 0)
    radius = np.linalg.norm(mesh.vertices, axis=1).max()
    distance = random.uniform(1.06, 1.25) * radius / math.sin(math.radians(hfov_deg / 2))
    camera, caster = Camera.from_hfov(_PICTURE_PX, _PICTURE_PX, hfov_deg), MeshCaster([mesh])
    look, views = int(random.integers(2**62)), []
    for azimuth_deg in AZIMUTHS_DEG:
        pose = orbit_pose(azimuth_deg, elevation_deg, distance)
        depth = caster(camera, pose).depth
        mask = np.isfinite(depth)
        depth[~mask] = np.nan
        rgb = studio_picture(depth, camera, np.random.default_rng(look), random)
        views.append(View(camera, rgb, mask, pose, depth))
    return Triplet(views, mesh_to_voxels(mesh, Cube(), FINE), mesh.sample(_POINTS, random))


def _varied(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """Stretched, and leaning or tumbled."""
    stretch = np.diag([*np.exp(random.normal(0, 0.15, 3)), 1.0])
    return mesh.moved(rotation_pose(random.normal(0, random.choice([0.1, 2.0]), 3)) @ stretch)
