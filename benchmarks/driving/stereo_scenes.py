"""Seeded stereo pairs of a robot's way ahead: open, and with something solid put in it."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from benchmarks import course
from depth_perception import Camera, Frame, Pipeline, load_backend
from depth_perception.config import CorridorConfig
from depth_perception.geometry.poses import mounted_pose
from depth_perception.navigation.rays.level_rays import sample_stride
from depth_perception.navigation.safety import SafetyState
from depth_perception.rendering.generator import Generator
from depth_perception.rendering.scene import Solid, box, render
from depth_perception.utils.arrays import Array, Bytes, Floats

KINDS = ("thing", "very near thing", "wall", "slanting wall", "barrier", "covered lens")
_CORRIDOR = CorridorConfig()
# A thing is in view if it shows this many samples across and down, at least this far over the floor.
_FEWEST_SAMPLES, _LOWEST_M = 8, 0.08
_HIGHEST_CAMERA_M = 1.6
_GRAIN = cv2.GaussianBlur(
    np.random.default_rng(0).standard_normal((512, 512), np.float32), (0, 0), 1.2
)
_GRAIN /= _GRAIN.std()


@dataclass(frozen=True)
class View:
    """Noiseless left and right pictures, and their true depths."""

    camera: Camera
    mount: tuple[float, float, float]
    baseline_m: float
    images: Sequence[Bytes]
    depths: Sequence[Floats]

    def frame(self, seed: int = 0) -> Frame:
        """As two cheap cameras send it: blurred, noisy, compressed, and exposed a little apart."""
        random, taken = np.random.default_rng(seed), []
        for image, gain in zip(self.images, (1, random.uniform(0.92, 1.05)), strict=True):
            noise = random.standard_normal(image.shape, np.float32)
            noisy = cv2.addWeighted(
                cv2.GaussianBlur(image, (0, 0), 0.6), gain, noise, 1.5, 0, dtype=cv2.CV_8U
            )
            packed = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 92])[1]
            taken.append(cv2.imdecode(packed, cv2.IMREAD_COLOR))
        return Frame(self.camera, taken[0], right=taken[1], baseline_m=self.baseline_m)

    def safety(self, seed: int = 0) -> SafetyState:
        pipeline = Pipeline(load_backend("stereo"), **course.stated(self.mount))
        return pipeline(self.frame(seed)).safety

    def true_safety(self) -> SafetyState:
        pipeline = Pipeline(load_backend("passthrough"), **course.stated(self.mount))
        return pipeline(Frame(self.camera, depth=self.depths[0], allow_far_depth=True)).safety

    def with_solid(self, solid: Solid, colour: Array, contrast: float) -> "View":
        """The same with a mottled solid in it, which is blank at no contrast. It casts no shadow."""
        images, depths = [image.copy() for image in self.images], []
        for side, (image, behind) in enumerate(zip(images, self.depths, strict=True)):
            pose = mounted_pose(*self.mount)
            pose[:3, 3] += side * self.baseline_m * pose[:3, 0]
            depth = render([solid], self.camera, pose)[0]
            painted = np.broadcast_to(np.float32(colour), image.shape)
            if contrast:
                painted = painted + contrast * mottling(self.camera, pose, depth)[..., None]
            shows = (depth < behind).view(np.uint8)
            cv2.copyTo(painted.clip(0, 255).astype(np.uint8), shows, image)
            depths.append(np.minimum(depth, behind))
        return dataclasses.replace(self, images=images, depths=depths)


def mottling(camera: Camera, pose: Floats, depth: Floats) -> Floats:
    """(H, W), of about unit deviation: a texture that is fixed in the world."""
    places = _points(camera, pose, depth) @ np.array([[1, 0.6], [-0.6, 1], [0.7, 0.9]], np.float32)
    # A grain counts only where the pixels resolve it.
    grains = [
        cv2.remap(_GRAIN, places * scale % 511, None, cv2.INTER_LINEAR)
        * np.clip(2 - depth * scale / camera.fx, 0, 1)
        for scale in (30, 110, 400)
    ]
    return np.sum(grains, axis=0) / 1.7


def furnished(generator: Generator, seed: int) -> Iterator[View]:
    """Path-traced rooms and streets in which true depth says go, without end."""
    for number in itertools.count():
        baseline_m = (0.05, 0.075, 0.12)[number % 3]
        pair = generator.pair(seed, number, 640, 480, baseline_m)
        if pair and pair[0].mount.height < _HIGHEST_CAMERA_M:
            images, depths = [each.rgb for each in pair], [each.depth for each in pair]
            view = View(pair[0].camera, pair[0].mount, baseline_m, images, depths)
            if view.true_safety():
                yield view


def blocked(view: View, kind: str, is_blank: bool, seed: int) -> View:
    """`view` with one of `KINDS` in the corridor, within stopping distance, in any colour."""
    random = np.random.default_rng(seed)
    colour = random.uniform(40, 215) + random.uniform(-30, 30, 3)
    if kind == "covered lens":
        images, side = list(view.images), random.integers(2)
        cover = np.broadcast_to(colour / (1 if is_blank else 10), images[side].shape)
        images[side] = cover.astype(np.uint8)
        return dataclasses.replace(view, images=images)
    while not _is_in_the_way(view, solid := _solid(random, kind, view.mount[0])):
        pass
    return view.with_solid(solid, colour, 0 if is_blank else random.uniform(5, 35))


def _solid(random: np.random.Generator, kind: str, height: float) -> Solid:
    ahead = random.uniform(0.03, 0.15 if kind == "very near thing" else _CORRIDOR.stop_distance)
    if kind in ("wall", "slanting wall"):
        yaw = random.uniform(-1.2, 1.2) if kind == "slanting wall" else 0
        return box((ahead * (2 if yaw else 1), 0, 1.5), (0.01, 20, 3), yaw)
    size = np.exp(random.uniform(np.log([0.03, 0.03, 0.05]), np.log([0.3, 1, 2])))
    up = size[2] / 2 if random.random() < 0.5 else random.uniform(0.1, height + 0.3)
    aside = random.uniform(-1, 1) * (_CORRIDOR.width + size[1]) / 2
    if kind == "barrier":
        size[1] = 20
    return box((ahead + size[0] / 2, aside, up), size)


def _is_in_the_way(view: View, solid: Solid) -> bool:
    stride, pose = sample_stride(view.camera), mounted_pose(*view.mount)
    camera = view.camera.decimated(stride)
    depth = render([solid], camera, pose)[0]
    ahead, aside, height = np.moveaxis(_points(camera, pose, depth), -1, 0)
    behind = view.depths[0][::stride, ::stride]
    shown = (depth < behind) & (height > _LOWEST_M) & (height < 1.7)
    shown &= (ahead < 0.9 * _CORRIDOR.stop_distance) & (np.abs(aside) < 0.45 * _CORRIDOR.width)
    # At the left rim, the right lens sees neither the thing nor what it hides.
    shown &= np.arange(camera.width) > camera.fx * view.baseline_m / behind
    fewest = min((shown.sum(axis=axis) >= _FEWEST_SAMPLES).sum() for axis in (0, 1))
    return bool(fewest >= _FEWEST_SAMPLES)


def _points(camera: Camera, pose: Floats, depth: Floats) -> Floats:
    rays = np.dstack([*np.meshgrid(*camera.slopes()), np.ones(camera.shape, np.float32)])
    return cv2.transform(rays * np.minimum(depth, 99)[..., None], pose[:3])
