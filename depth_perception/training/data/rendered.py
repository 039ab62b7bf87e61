"""Rendered rooms as training scenes, textured from the training photographs."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from depth_perception import classes
from depth_perception.camera import Camera
from depth_perception.geometry.surface import depth_to_boundaries, depth_to_normals
from depth_perception.rendering import interiors
from depth_perception.rendering.scene import Solid, render
from depth_perception.rendering.texturing import Swatch, light, paint
from depth_perception.training.augmentation.lens import Scene
from depth_perception.utils.arrays import Array

_LABELS = {
    interiors.FLOOR: classes.NAMES.index("floor"),
    interiors.CEILING: classes.NAMES.index("ceiling"),
    interiors.WALLS: classes.NAMES.index("wall"),
}
_OVERSAMPLING = 1.4
_PHOTOGRAPHS = 4


def rendered_scene(
    width: int,
    height: int,
    photograph: Callable[[], Scene],
    meshes: Sequence[Path],
    random: np.random.Generator,
) -> Scene:
    """A room through a lens of 30 to 120 degrees, to be shrunk to `width` x `height`."""
    width, height = round(width * _OVERSAMPLING), round(height * _OVERSAMPLING)
    focal = Camera.from_hfov(max(width, height), 1, random.triangular(30, 90, 120)).fx
    camera = Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
    room = _worth_seeing(camera, meshes, random)
    depth, seen = render(room.solids, camera, room.world_from_camera)
    normals = depth_to_normals(depth, camera)
    x, y = camera.slopes()
    points = np.stack([x * depth, y[:, None] * depth, depth], -1)

    labels = np.full(len(room.solids), classes.UNNAMED, np.uint8)
    labels[list(_LABELS)] = list(_LABELS.values())
    photographs = [photograph() for _ in range(_PHOTOGRAPHS)]
    swatches = {
        index: _swatch(photographs, _LABELS.get(index), random)
        for index in np.flatnonzero(np.bincount(seen.ravel())).tolist()
    }
    colours = paint(room.solids, swatches, seen, points, normals, room.world_from_camera)
    rgb = light(colours, depth, normals, camera, random)
    normals[depth_to_boundaries(depth)] = np.nan
    return Scene(camera, rgb, camera, depth, normals, labels[seen], is_exact=True)


def _worth_seeing(
    camera: Camera, meshes: Sequence[Path], random: np.random.Generator
) -> interiors.Interior:
    """A room in which the camera faces more than a bare surface."""
    while True:
        room = interiors.random_interior(random, meshes)
        blocks = [Solid(solid.world_from_unit) for solid in room.solids]
        depth, seen = render(blocks, camera.decimated(12), room.world_from_camera)
        shares = np.bincount(seen.ravel()) / seen.size
        if depth.min() > 0.12 and shares.max() < 0.85 and np.count_nonzero(shares > 0.01) >= 4:
            return room


def _swatch(photographs: Sequence[Scene], label: int | None, random: np.random.Generator) -> Swatch:
    """A square within one labelled surface, so that it holds no depth of its own."""
    grid = np.s_[::4, ::4]
    scene = photographs[int(random.integers(len(photographs)))]
    if label is not None:
        scene = max(photographs, key=lambda each: np.count_nonzero(each.labels[grid] == label))
    labels, depth = scene.labels[grid], scene.depth[grid]
    if label is None or label not in labels:
        things = labels[classes.AS_OBJECT[labels] > 0]
        label = random.choice(things if things.size else labels.ravel())
    inside = np.pad((labels == label) & np.isfinite(depth), 1).astype(np.uint8)
    room: Array = cv2.distanceTransform(inside, cv2.DIST_C, 3)[1:-1, 1:-1]
    row, column = np.unravel_index((room * random.uniform(0.6, 1, room.shape)).argmax(), room.shape)
    cell = scene.camera.width / labels.shape[1]
    side = max(round((2 * min(room[row, column], 12) - 2) * cell), 4)
    rgb = cv2.getRectSubPix(scene.rgb, (side, side), (float(column * cell), float(row * cell)))
    return Swatch(rgb, float(np.fmin(depth[row, column], 3)) / scene.camera.fx)
