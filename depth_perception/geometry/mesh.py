"""Triangle meshes and loose clouds."""

from dataclasses import dataclass, field, replace

import numpy as np

from depth_perception.geometry.poses import transform_points
from depth_perception.utils.arrays import Array, Bytes, Floats


@dataclass(frozen=True, eq=False)
class Mesh:
    """(N, 3) vertices, (M, 3) indices (anticlockwise from outside; none in a cloud), and (N, 3) RGB."""

    vertices: Floats
    triangles: Array = field(default_factory=lambda: np.empty((0, 3), np.int32))
    colours: Bytes | None = None

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        return self.vertices.min(0), self.vertices.max(0)

    def moved(self, new_from_old: Floats) -> "Mesh":
        is_mirrored = np.linalg.det(new_from_old[:3, :3]) < 0
        triangles = self.triangles[:, ::-1].copy() if is_mirrored else self.triangles
        return Mesh(transform_points(new_from_old, self.vertices), triangles, self.colours)

    def normalised(self, longest_side: float = 1.0) -> "Mesh":
        """With its bounding box about the origin."""
        low, high = self.bounds
        scale = longest_side / float((high - low).max())
        return replace(self, vertices=(self.vertices - (low + high) / 2) * scale)

    def as_cloud(self) -> "Mesh":
        return Mesh(self.vertices, colours=self.colours)

    def area_normals(self) -> Floats:
        """(M, 3), each twice as long as its triangle's area."""
        a, b, c = (self.vertices[corner] for corner in self.triangles.T)
        return np.cross(b - a, c - a)

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """Points spread evenly over the surface."""
        areas = np.linalg.norm(self.area_normals(), axis=1).astype(float)
        corners = self.triangles[random.choice(len(areas), count, p=areas / areas.sum())]
        return np.einsum("nc,nca->na", random.dirichlet((1, 1, 1), count), self.vertices[corners])
