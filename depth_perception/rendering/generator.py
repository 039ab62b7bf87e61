"""The scene generator: path-traced pictures of true-to-scale scenes, with exact depth and labels."""

import copy
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depth_perception.camera import Camera
from depth_perception.rendering.assets.catalogue import Catalogue, gather_models, gather_textures
from depth_perception.rendering.assets.storage import Assets, load_assets
from depth_perception.rendering.exposure import expose
from depth_perception.rendering.mesh_files import read_mesh
from depth_perception.rendering.procedural.cameras import Mount, Viewpoint, merit, propose
from depth_perception.rendering.procedural.layouts import lay_out
from depth_perception.rendering.procedural.randomness import SceneRandom
from depth_perception.rendering.procedural.scene import Scene
from depth_perception.rendering.tracer.devices import open_device
from depth_perception.rendering.tracer.records import VIEW, to_records
from depth_perception.rendering.tracer.renderer import Preview, Renderer
from depth_perception.utils.arrays import Array, Bytes, Floats
from depth_perception.utils.images import check_size

_CANDIDATES = 5
"""Viewpoints previewed for each picture."""
_PREVIEW_SIDES = (8, 32)


@dataclass(frozen=True)
class Picture:
    camera: Camera
    rgb: Bytes
    """HxWx3."""
    depth: Floats
    """HxW float32 metres along the optical axis; +inf for the sky."""
    labels: Bytes
    """HxW, numbered as `classes.NAMES` is; 0 for the sky."""
    world_from_camera: Floats
    mount: Mount
    is_outdoors: bool


class Generator:
    """The same seed gives the same pictures. Several threads may share one generator."""

    def __init__(
        self,
        assets: Path | None = None,
        photos: Iterable[Bytes] = (),
        props: Sequence[Path] = (),
        device: str = "cpu",
    ) -> None:
        """`assets` is a folder from `render assets`; without one, simple shapes stand in.

        `photos` are HxWx3 RGB, for pictures, packets, screens and views from windows. `props` are
        mesh files, which are left lying about at random sizes.
        """
        opened = open_device(device)
        stored = Assets([], [], {}) if assets is None else load_assets(assets)
        surfaces, textures = gather_textures(stored, photos)
        groups, meshes = gather_models(stored, list(map(read_mesh, props)))
        self.catalogue = Catalogue(groups, surfaces)
        self.renderer = Renderer(meshes, textures, opened)

    def picture(self, seed: int, width: int, height: int, indoors_only: bool = False) -> Picture:
        """One picture, of the first of this seed's scenes that offers a good view."""
        scenes = (self.views(seed, n, width, height, 1, 1, indoors_only) for n in itertools.count())
        return next(filter(None, scenes))[0]

    def views(
        self,
        seed: int,
        number: int,
        width: int,
        height: int,
        count: int = 4,
        paths: int = 1,
        indoors_only: bool = False,
    ) -> list[Picture]:
        """Up to `count` pictures of one scene; a view that is blocked or bare is left out."""
        return self._pictures(seed, number, width, height, count, paths, indoors_only, 0.0)

    def pair(
        self, seed: int, number: int, width: int, height: int, baseline_m: float, paths: int = 2
    ) -> list[Picture]:
        """The left and right pictures of a rectified stereo camera; or none, like `views`."""
        return self._pictures(seed, number, width, height, 1, paths, False, baseline_m)

    def _pictures(
        self,
        seed: int,
        number: int,
        width: int,
        height: int,
        count: int,
        paths: int,
        indoors_only: bool,
        baseline_m: float,
    ) -> list[Picture]:
        check_size(max(width, 0), height, "the generator")
        scene = Scene(self.catalogue, SceneRandom(f"{seed}/{number}"))
        lay_out(scene, indoors_only)
        arrays = scene.to_arrays()
        candidates = [viewpoint for _ in range(count) for viewpoint in propose(scene, _CANDIDATES)]
        weather = scene.weather(scene.random.randrange(1 << 23))
        random, longest = np.random.default_rng(scene.random.getrandbits(64)), max(width, height)

        least, most = _PREVIEW_SIDES[0], min(_PREVIEW_SIDES[1], longest)
        rows, columns = (max(round(most * side / longest), least) for side in (height, width))
        previews = self.renderer.preview(
            arrays, view_records(candidates, most, weather), rows, columns
        )
        merits = [
            merit(viewpoint, Preview(*preview), scene.is_outdoors) * random.uniform(0.6, 1)
            for viewpoint, *preview in zip(candidates, *previews, strict=True)
        ]
        best = np.reshape(merits, (count, -1)).argmax(axis=1) + np.arange(count) * _CANDIDATES
        if not (chosen := [candidates[index] for index in best if merits[index] > 0]):
            return []

        # An odd size is rendered a pixel larger, and cut.
        rows, columns, inside = (height + 1) // 2, (width + 1) // 2, np.s_[:height, :width]
        if baseline_m:
            chosen.append(_moved_right(chosen[0], baseline_m))
        views = view_records(chosen, longest / 2, weather)
        rendering, pictures = self.renderer.render(arrays, views, rows, columns, paths), []
        for viewpoint, *images in zip(chosen, *rendering, strict=True):
            colour, depth, labels = (np.ascontiguousarray(image[inside]) for image in images)
            focal, pose = viewpoint.focal * longest, viewpoint.world_from_camera()
            camera = Camera(width, height, focal, focal, columns - 0.5, rows - 0.5)
            exposure = copy.deepcopy(random) if baseline_m else random
            rgb, mount = expose(colour, exposure), viewpoint.mount
            pictures.append(Picture(camera, rgb, depth, labels, pose, mount, scene.is_outdoors))
        return pictures


def _moved_right(viewpoint: Viewpoint, metres: float) -> Viewpoint:
    x, y, z = (viewpoint.world_from_camera() @ [metres, 0, 0, 1])[:3]
    return viewpoint._replace(pose=viewpoint.pose._replace(x=x, y=y, z=z))


def view_records(
    viewpoints: Sequence[Viewpoint], longest_side: float, weather: Sequence[float]
) -> Array:
    """VIEW records; `longest_side` is the picture's, in light samples."""
    rows = [
        (*viewpoint.world_from_camera()[:3].T.ravel(), viewpoint.focal * longest_side, *weather)
        for viewpoint in viewpoints
    ]
    return to_records(rows, VIEW)
