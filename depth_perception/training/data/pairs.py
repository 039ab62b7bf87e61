"""Noisy and clean depth for the denoisers: the user's own pairs, or rendered rooms."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depth_perception.camera import Camera
from depth_perception.errors import InputError
from depth_perception.frame import Frame
from depth_perception.rendering.mesh_files import find_meshes
from depth_perception.rendering.rooms import random_room
from depth_perception.rendering.sensor_noise import add_sensor_noise, random_sensor
from depth_perception.training.data.sources import Sources, held_out_blocks
from depth_perception.utils.arrays import Bytes, Floats

_ROOMS, _HELD_OUT_ROOMS = 3000, 96
_ROOM_SIZE = (224, 160)


@dataclass(frozen=True)
class Pair:
    camera: Camera
    rgb: Bytes
    raw: Floats
    clean: Floats


class Pairs:
    """A folder with `raw/` gives pairs as they are; any other gives meshes to furnish rooms with."""

    def __init__(self, data: Sequence[Path], validation_share: float) -> None:
        recorded = [root for root in data if (root / "raw").is_dir()]
        self._recorded = Sources(recorded, validation_share)
        self._held_out = [frame for each in self._recorded.each for frame in each.validation]
        meshes = []
        for root in data:
            found = find_meshes(root)
            if not found and root not in recorded:
                raise InputError(f"{root} holds neither meshes nor pairs in raw/ and depth/")
            meshes += [] if root in recorded else found
        held = held_out_blocks(len(meshes), validation_share) if len(meshes) > 1 else set()
        self._meshes = [
            [mesh for index, mesh in enumerate(meshes) if (index in held) == side]
            for side in (False, True)
        ]
        self._renders = bool(meshes) or not recorded
        self._room = functools.cache(self._render)

    def draw(self, random: np.random.Generator, size: int, held_out: bool = False) -> Pair:
        """A random window of `size` pixels square."""
        if self._held_out and not (self._renders and random.random() < 0.5):
            folder, index = (
                self._held_out[random.integers(len(self._held_out))]
                if held_out
                else self._recorded.draw(random)
            )
            sample = folder.load(folder.items[index], with_depth=True)
            frame, clean = sample.frame, sample.reference
            if clean is None or frame.depth is None or min(frame.camera.shape) < size:
                raise InputError(
                    f"{folder.items[index].colour}: needs raw/ and depth/ images of {size} pixels or more"
                )
        else:
            frame, clean = (
                self._room(int(random.integers(_HELD_OUT_ROOMS if held_out else _ROOMS)), held_out),
                None,
            )
        assert frame.rgb is not None and frame.depth is not None
        top, left = (int(random.integers(side - size + 1)) for side in frame.camera.shape)
        window = np.s_[top : top + size, left : left + size]
        camera, depth = frame.camera.cropped(left, top, size, size), frame.depth[window].copy()
        if clean is None:
            return Pair(
                camera,
                frame.rgb[window],
                add_sensor_noise(depth, random_sensor(random), random),
                depth,
            )
        return Pair(camera, frame.rgb[window], depth, clean[window])

    def _render(self, index: int, held_out: bool) -> Frame:
        return random_room(
            np.random.default_rng([held_out, index]), self._meshes[held_out], *_ROOM_SIZE
        )
