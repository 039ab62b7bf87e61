"""Samples for a monocular network: scenes from every source, through random or fixed lenses."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.view import NetworkView, patch_rays
from depth_perception.errors import ConfigError, InputError
from depth_perception.geometry.surface import depth_to_boundaries
from depth_perception.io.recordings.layouts import pictures_in
from depth_perception.networks.colour import ColourNetwork
from depth_perception.training.config import TrainConfig
from depth_perception.training.lens import Lens, Scene, random_lens, view_through, zoomed_lens
from depth_perception.training.photometric import vary_appearance, without_frame
from depth_perception.training.rendered import rendered_scene
from depth_perception.training.scenes import kept_up_to, load_photograph, load_scene
from depth_perception.training.sources import FrameRef, Source, Sources
from depth_perception.training.teacher import Teacher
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
_CACHE_BYTES = 2 * 10**9
_HELD_OUT_ROOMS = 24


class Views:
    def __init__(
        self, data: Sequence[Path], config: TrainConfig, network: ColourNetwork, strong_share: float
    ) -> None:
        self.sources = Sources(data, config.validation_share, config.shares)
        if not self.sources.each:
            raise InputError("this needs --data: a folder with rgb/, depth/ and camera.json")
        self.validated = list(self.sources.each)
        if config.held_out:
            self.validated.append(Source.held_out(Path(config.held_out).expanduser()))
        if config.teacher and not config.photos:
            raise ConfigError("--teacher needs --photos, whose indoors/ it labels")
        self.photographs = [
            _photographs(Path(config.photos, side).expanduser())
            for side in ("indoors", "outdoors")
            if config.photos
        ]
        self._config, self._network, self._strong_share = config, network, strong_share
        self._scene = kept_up_to(_CACHE_BYTES)(load_scene)
        self._teacher = Teacher(config.teacher, config.device) if config.teacher else None

    def augmented(self, count: int, random: np.random.Generator, aspect: float = 0) -> list[Sample]:
        """Training samples of one size: of that aspect ratio, or a random one."""
        size = self._size(
            aspect or random.choice(list(_ASPECT_SHARES), p=list(_ASPECT_SHARES.values()))
        )
        return [self._augmented(*size, random) for _ in range(count)]

    def held_out(self, frames: Sequence[FrameRef], zoom: float) -> Iterator[Sample]:
        for frame in frames:
            scene = self._scene(*frame)
            lens = zoomed_lens(scene.camera, *self._size_for(scene.camera), zoom)
            yield self._sample(self._view(scene, lens))

    def held_out_rooms(self) -> Iterator[Sample]:
        """Rendered from seeds that training does not use."""
        for seed in range(_HELD_OUT_ROOMS if self._config.rendered_share else 0):
            random = np.random.default_rng([2**40, seed])
            yield self._sample(self._rendered(*self._size(4 / 3), random))

    def of_photograph(self, path: Path, random: np.random.Generator) -> Sample:
        """A picture with no depth or known lens. A close crop would not show where it was taken."""
        scene = load_photograph(path, fov_deg=random.uniform(55, 90))
        size = self._size(random.choice(list(_ASPECT_SHARES)))
        return self._varied(self._view(scene, random_lens(scene.camera, *size, random, 0)), random)

    def _size(self, aspect: float) -> tuple[int, int]:
        return self._size_for(Camera(round(720 * aspect), 720, 1, 1, 0, 0))

    def _size_for(self, camera: Camera) -> tuple[int, int]:
        view = NetworkView.of(camera, self._network.patches, self._network.patch)
        return view.padded.width, view.padded.height

    def _augmented(self, width: int, height: int, random: np.random.Generator) -> Sample:
        draw, strong_share = random.random(), self._strong_share
        if is_rendered := draw < self._config.rendered_share:
            view = self._rendered(width, height, random)
        else:
            if self._teacher and draw > 1 - self._config.taught_share:
                indoors = self.photographs[0]
                scene = self._teacher(indoors[random.integers(len(indoors))])
                # There is most to learn from a view unlike the teacher's.
                strong_share = strong_share**0.5
            else:
                scene = self._scene(*self.sources.draw(random))
                scene = dataclasses.replace(scene, rgb=without_frame(scene.rgb))
            view = self._view(scene, random_lens(scene.camera, width, height, random, strong_share))
        return {**self._varied(view, random), "is_rendered": np.full((1, 1, 1), is_rendered)}

    def _rendered(self, width: int, height: int, random: np.random.Generator) -> Scene:
        def photograph() -> Scene:
            return self._scene(*self.sources.each[0].draw(random))

        scene = rendered_scene(width, height, photograph, self.sources.meshes, random)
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
        }


def _photographs(folder: Path) -> list[Path]:
    if paths := list(pictures_in(folder).values()):
        return paths
    raise InputError(f"{folder}: no pictures here, and --photos needs indoors/ and outdoors/")
