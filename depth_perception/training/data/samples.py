"""Samples for a monocular network: scenes from every source, through random or fixed lenses."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.view import NetworkView, patch_rays
from depth_perception.errors import ConfigError, InputError
from depth_perception.geometry.surface import depth_to_boundaries
from depth_perception.io.recordings.folder import Folder
from depth_perception.io.recordings.layouts import pictures_in
from depth_perception.networks.colour import ColourNetwork
from depth_perception.training.augmentation.lens import (
    Lens,
    Scene,
    random_lens,
    view_through,
    zoomed_lens,
)
from depth_perception.training.augmentation.photometric import vary_appearance, without_frame
from depth_perception.training.config import TrainConfig
from depth_perception.training.data.rendered import RenderedRooms
from depth_perception.training.data.scenes import (
    kept_up_to,
    load_photograph,
    load_scene,
    without_edges,
)
from depth_perception.training.data.sources import FrameRef, Source, Sources
from depth_perception.training.data.teacher import Teacher
from depth_perception.utils.arrays import Array

Sample = dict[str, Array]

_ASPECT_SHARES = {
    4 / 3: 0.66,
    16 / 9: 0.14,
    3 / 2: 0.06,
    1.0: 0.04,
    3 / 4: 0.05,
    9 / 16: 0.02,
    3.0: 0.03,
}
_SIZE_SHARES = {48: 0.07, 63: 0.18, 108: 0.25, 192: 0.33, 300: 0.07, 432: 0.1}
"""Of the steps, for a network of many sizes. Small images teach scale at little cost; large ones, edges."""
_CACHE_BYTES = 2 * 10**9
_HELD_OUT_ROOMS = 24
_PHOTOS_IN_ROOMS = 64


class SampleGenerator:
    def __init__(
        self, data: Sequence[Path], config: TrainConfig, network: ColourNetwork, strong_share: float
    ) -> None:
        self.sources = Sources(data, config.validation_share, config.shares)
        if not self.sources.each:
            raise InputError("this needs --data: a folder with rgb/, depth/ and camera.json")
        self.validated = [source for source in self.sources.each if source.validation]
        for folder in filter(None, config.held_out.split(",")):
            self.validated.append(Source.held_out(Path(folder).expanduser()))
        if not self.validated:
            raise ConfigError(
                "validation_share is 0, so --held-out must name frames to validate on"
            )
        self._has_exact_depth = bool(config.rendered_share) or any(
            source.is_exact for source in self.sources.each
        )
        if config.teacher and not config.photos:
            raise ConfigError("--teacher needs --photos, whose indoors/ it labels")
        self.photographs = [
            _photographs(Path(config.photos, side).expanduser())
            for side in ("indoors", "outdoors")
            if config.photos
        ]
        self._config, self._network, self._strong_share = config, network, strong_share
        self._cached_scene = kept_up_to(_CACHE_BYTES)(load_scene)
        self._teacher = Teacher(config.teacher, config.device) if config.teacher else None

    def random_patches(self, random: np.random.Generator) -> int:
        """One of the network's sizes."""
        sizes = self._network.sizes
        shares = np.array([_SIZE_SHARES.get(size, 0.2) for size in sizes])
        return int(random.choice(sizes, p=shares / shares.sum()))

    def augmented(
        self, count: int, patches: int, random: np.random.Generator, aspect: float = 0
    ) -> list[Sample]:
        """Training samples of one size: of that aspect ratio, or a random one."""
        aspect = aspect or random.choice(list(_ASPECT_SHARES), p=list(_ASPECT_SHARES.values()))
        size = self._size(aspect, patches)
        return [self._augmented(*size, random) for _ in range(count)]

    def held_out(self, frames: Sequence[FrameRef], patches: int, zoom: float) -> Iterator[Sample]:
        for frame in frames:
            scene = self._scene(*frame)
            lens = zoomed_lens(scene.camera, *self._size_for(scene.camera, patches), zoom)
            yield self._sample(self._view(scene, lens))

    @functools.cached_property
    def held_out_rooms(self) -> list[Sample]:
        """Rendered from seeds that training does not use."""
        size = self._size(4 / 3, self._network.patches)
        seeds = range(_HELD_OUT_ROOMS if self._config.rendered_share else 0)
        return [self._sample(self._rendered(seed, *size)) for seed in seeds]

    def of_side(
        self, is_outdoors: bool, most: int, random: np.random.Generator
    ) -> Iterator[Sample]:
        """Views of `--photos` from one side, evenly chosen; of few, each twice."""
        paths = self.photographs[is_outdoors]
        count = min(most, 2 * len(paths))
        for index in range(count):
            yield self._of_photograph(paths[index * len(paths) // count], random)

    def _of_photograph(self, path: Path, random: np.random.Generator) -> Sample:
        """A picture with no depth or known lens. A close crop would not show where it was taken."""
        scene = load_photograph(path, fov_deg=random.uniform(55, 90))
        size = self._size(random.choice(list(_ASPECT_SHARES)), self.random_patches(random))
        return self._varied(self._view(scene, random_lens(scene.camera, *size, random, 0)), random)

    def _scene(self, folder: Folder, index: int) -> Scene:
        # Renders are too many to keep, and would push out the frames that are slow to prepare.
        return (load_scene if folder.has_exact_depth else self._cached_scene)(folder, index)

    def _size(self, aspect: float, patches: int) -> tuple[int, int]:
        return self._size_for(Camera(round(720 * aspect), 720, 1, 1, 0, 0), patches)

    def _size_for(self, camera: Camera, patches: int) -> tuple[int, int]:
        view = NetworkView.of(camera, patches, self._network.patch)
        return view.padded.width, view.padded.height

    def _augmented(self, width: int, height: int, random: np.random.Generator) -> Sample:
        draw, strong_share = random.random(), self._strong_share
        if draw < self._config.rendered_share:
            view = self._rendered(int(random.integers(_HELD_OUT_ROOMS, 2**31)), width, height)
        else:
            if self._teacher and draw > 1 - self._config.taught_share:
                indoors = self.photographs[0]
                scene = self._teacher(indoors[random.integers(len(indoors))])
                # There is most to learn from a view unlike the teacher's.
                strong_share = strong_share**0.5
            else:
                scene = self._scene(*self.sources.draw(random))
                if not scene.is_exact:
                    depth = without_edges(scene.depth) if self._has_exact_depth else scene.depth
                    scene = dataclasses.replace(scene, rgb=without_frame(scene.rgb), depth=depth)
            view = self._view(scene, random_lens(scene.camera, width, height, random, strong_share))
        return self._varied(view, random)

    @functools.cached_property
    def _rooms(self) -> RenderedRooms:
        random = np.random.default_rng(self._config.seed)
        frames = dict.fromkeys(self.sources.draw(random) for _ in range(_PHOTOS_IN_ROOMS))
        return RenderedRooms((self._scene(*frame).rgb for frame in frames), self.sources.meshes)

    def _rendered(self, seed: int, width: int, height: int) -> Scene:
        scene = self._rooms.scene(seed, width, height)
        return self._view(scene, zoomed_lens(scene.camera, width, height, 1.0))

    def _view(self, scene: Scene, lens: Lens) -> Scene:
        patch, cells = self._network.patch, self._network.cells
        height, width = (side // patch * cells for side in lens.camera.shape)
        return view_through(scene, lens, width, height)

    def _varied(self, view: Scene, random: np.random.Generator) -> Sample:
        return self._sample(dataclasses.replace(view, rgb=vary_appearance(view.rgb, random)))

    def _sample(self, view: Scene) -> Sample:
        return {
            "image": view.rgb.transpose(2, 0, 1).astype(np.float32),
            "rays": patch_rays(view.camera, self._network.patch),
            "depth": view.depth[None],
            "normals": view.normals.transpose(2, 0, 1),
            "boundaries": depth_to_boundaries(view.depth)[None].astype(np.float32),
            "labels": view.labels,
            # A run with no exact depth has to learn its edges from a sensor.
            "teaches_edges": np.full((1, 1, 1), view.is_exact or not self._has_exact_depth),
        }


def _photographs(folder: Path) -> list[Path]:
    if paths := list(pictures_in(folder).values()):
        return paths
    raise InputError(f"{folder}: no pictures here, and --photos needs indoors/ and outdoors/")
