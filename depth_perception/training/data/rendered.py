"""Rooms rendered as they are needed, so that any run has exact edges and low cameras to learn from."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from depth_perception.rendering.generator import Generator
from depth_perception.training.augmentation.lens import Scene
from depth_perception.training.data.scenes import surface_normals
from depth_perception.utils.arrays import Bytes


class RenderedRooms:
    """From the scene generator's built-in shapes, with `photos` for pictures and `props` lying about."""

    def __init__(self, photos: Iterable[Bytes], props: Sequence[Path]) -> None:
        self._generator = Generator(photos=photos, props=props)

    def scene(self, seed: int, width: int, height: int) -> Scene:
        picture = self._generator.picture(seed, width, height, indoors_only=True)
        camera = picture.camera
        depth = np.where(np.isfinite(picture.depth), picture.depth, np.float32(np.nan))
        normals = surface_normals(depth, camera, is_exact=True)
        return Scene(camera, picture.rgb, camera, depth, normals, picture.labels, is_exact=True)
