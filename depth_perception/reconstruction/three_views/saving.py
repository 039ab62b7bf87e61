"""A shape to a file."""

from pathlib import Path

import numpy as np

from depth_perception.geometry.mesh import Mesh
from depth_perception.io.writers.mesh import save_mesh
from depth_perception.reconstruction.three_views.shape import Shape
from depth_perception.utils.atomic import replacing


def save_shape(path: Path, shape: Shape, kind: str, size: float, resolution: int) -> None:
    """Centred, with `size` as its longest side. Voxels are a boolean array, or their centres."""
    if path.suffix.lower() == ".npy":
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.save(file, shape.voxels(resolution))
    elif kind == "voxels":
        centres = np.argwhere(shape.voxels(resolution)).astype(np.float32)
        save_mesh(path, Mesh(centres).normalised(size))
    else:
        mesh = shape.mesh().normalised(size)
        save_mesh(path, mesh if kind == "mesh" else mesh.as_cloud())
