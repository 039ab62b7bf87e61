"""Views of a scene to linear colour, depth and labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from depth_perception.rendering.tracer import records
from depth_perception.rendering.tracer.devices import Device
from depth_perception.rendering.tracer.kernels.passes import Pass
from depth_perception.rendering.tracer.meshes import MeshArrays
from depth_perception.rendering.tracer.records import Geometry, Images, Textures, World
from depth_perception.utils.arrays import Array, Bytes, Floats

_FILTER_STEPS = (1, 2, 4)


class SceneArrays(NamedTuple):
    nodes: Array
    instances: Array
    lights: Array


class Preview(NamedTuple):
    """NxHxW, of light samples. The sky has instance -1 and label 0."""

    depth: Floats
    normals: Floats
    instances: Array
    labels: Array
    lamplight: Floats


class Rendering(NamedTuple):
    """NxHxW, of pixels. Depth is metres along the optical axis; the sky has +inf and label 0."""

    colour: Floats
    depth: Floats
    labels: Bytes


class Renderer:
    """Holds meshes and textures on a device. Several threads may use it at once."""

    def __init__(self, meshes: MeshArrays, textures: Sequence[Bytes], device: Device) -> None:
        """Textures are square RGB images whose side is a power of two."""
        self._device = device
        self._meshes = MeshArrays(*map(self._device.upload, meshes))
        self._textures = Textures(*map(self._device.upload, _mip_mapped(textures)))

    def preview(self, scene: SceneArrays, views: Array, rows: int, columns: int) -> Preview:
        images = self._blank(len(views), rows, columns)
        task = Pass.SHADE.value, 0, 0
        self._device.run(task, self.world(scene), self._device.upload(views), images)
        samples, light = map(self._device.download, (images.samples, images.light))
        return Preview(
            samples["depth"],
            structured_to_unstructured(samples["normal"]),
            samples["instance"],
            samples["label"],
            structured_to_unstructured(light["direct"]).mean(axis=-1),
        )

    def render(
        self, scene: SceneArrays, views: Array, rows: int, columns: int, paths: int
    ) -> Rendering:
        """`rows` and `columns` count light samples; the pictures have twice as many of each."""
        device, images = self._device, self._blank(len(views), rows, columns)
        world, views = self.world(scene), device.upload(views)
        device.run((Pass.SHADE.value, paths, 0), world, views, images)
        for step in _FILTER_STEPS:
            device.run((Pass.SMOOTH.value, paths, step), world, views, images)
            images = images._replace(light=images.filtered, filtered=images.light)
        device.run((Pass.RESOLVE.value, paths, 0), world, views, images)
        colour, depth, labels = map(device.download, (images.colour, images.depth, images.labels))
        return Rendering(structured_to_unstructured(colour), depth, labels)

    def world(self, scene: SceneArrays) -> World:
        """The scene on the device, as the kernels take it."""
        (nodes, instances, lights), meshes = map(self._device.upload, scene), self._meshes
        geometry = Geometry(nodes, instances, meshes.nodes, meshes.triangles)
        return World(geometry, self._textures, meshes.faces, meshes.parts, lights)

    def _blank(self, count: int, rows: int, columns: int) -> Images:
        coarse = (records.SAMPLE, records.IRRADIANCE, records.IRRADIANCE)
        fine = (records.XYZ, np.float32, np.uint8)
        arrays = [np.zeros((count, rows, columns), kind) for kind in coarse]
        arrays += [np.zeros((count, 2 * rows, 2 * columns), kind) for kind in fine]
        return Images(*map(self._device.upload, arrays))


def _mip_mapped(textures: Sequence[Bytes]) -> Textures:
    sides = np.array([len(texture) for texture in textures])
    lengths = (4 * sides**2 - 1) // 3
    texels, start = np.zeros((lengths.sum(), 4), np.uint8), 0
    for texture in textures:
        level = texture.astype(np.float32)
        while side := len(level):
            texels[start : start + side * side, :3] = level.round().reshape(-1, 3)
            start, level = start + side * side, level[:-1:2] + level[1::2]
            level = (level[:, :-1:2] + level[:, 1::2]) / 4
    table = records.to_records(np.c_[np.cumsum(lengths) - lengths, sides], records.TEXTURE)
    return Textures(table, texels.view("<u4")[:, 0])
