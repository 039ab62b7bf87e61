"""The folders that `reconstruct data` writes: three views of a mesh, with its true depth and voxels."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.intrinsics import camera_fields
from depth_perception.errors import InputError
from depth_perception.geometry.units import counts_to_metres, metres_to_millimetres
from depth_perception.reconstruction.three_views.views import MIRROR, View
from depth_perception.utils.arrays import Floats, Mask
from depth_perception.utils.atomic import write_file
from depth_perception.utils.formats import check_format
from depth_perception.utils.images import decode_rgb, encode_picture, read_bytes, read_unchanged

_FORMAT = 1
_RIG, _SHAPE = "rig.json", "shape.npz"
_NAMES = "abc"


@dataclass(frozen=True, eq=False)
class Triplet:
    """An object that fills the cube of side one about the origin."""

    views: list[View]
    voxels: Mask
    points: Floats
    """Spread evenly over its surface."""

    def mirrored(self) -> "Triplet":
        views = [self.views[index].mirrored() for index in (0, 2, 1)]
        return Triplet(views, self.voxels[:, ::-1], self.points @ MIRROR[:3, :3])

    def save(self, folder: Path) -> None:
        for name, view in zip(_NAMES, self.views, strict=True):
            assert view.depth is not None
            for ending, image in (("", view.rgb), ("_depth", metres_to_millimetres(view.depth))):
                write_file(folder / f"{name}{ending}.png", encode_picture(image, ".png"))
        packed = io.BytesIO()
        np.savez_compressed(packed, voxels=self.voxels, points=self.points.astype(np.float16))
        write_file(folder / _SHAPE, packed.getvalue())
        # The rig comes last, since it is what makes a triplet exist.
        poses = [view.pose.tolist() for view in self.views]
        rig = {"format": _FORMAT, **camera_fields(self.views[0].camera), "poses": poses}
        write_file(folder / _RIG, json.dumps(rig).encode())

    @classmethod
    def load(cls, folder: Path) -> "Triplet":
        try:
            rig = json.loads(read_bytes(folder / _RIG))
            check_format(rig["format"], _FORMAT, _RIG)
            camera = Camera(*(rig[key] for key in ("width", "height", "fx", "fy", "cx", "cy")))
            poses = np.array(rig["poses"], float).reshape(3, 4, 4)
            with np.load(folder / _SHAPE) as shape:
                voxels, points = shape["voxels"], shape["points"].astype(np.float32)
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{folder}: this triplet cannot be read: {error}") from error
        views = []
        for name, pose in zip(_NAMES, poses, strict=True):
            picture = folder / f"{name}.png"
            counts = read_unchanged(folder / f"{name}_depth.png")
            rgb = decode_rgb(read_bytes(picture), str(picture))
            views.append(View(camera, rgb, counts > 0, pose, counts_to_metres(counts, 1000.0)))
        return cls(views, voxels, points)


def find_triplets(root: Path) -> list[list[Path]]:
    """Their folders, by mesh."""
    by_mesh: dict[Path, list[Path]] = {}
    for rig in sorted(root.rglob(_RIG)):
        by_mesh.setdefault(rig.parent.parent, []).append(rig.parent)
    if not by_mesh:
        raise InputError(
            f"{root} holds no view triplets: make them with "
            "`depth-perception reconstruct data MESHES --out triplets`"
        )
    return list(by_mesh.values())
