"""Short path-traced videos of furnished rooms, with exact depth and poses."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from depth_perception import Camera, Frame
from depth_perception.rendering.exposure import expose
from depth_perception.rendering.generator import Generator
from depth_perception.rendering.procedural.cameras import Mount, Shot, Viewpoint
from depth_perception.rendering.procedural.layouts import lay_out
from depth_perception.rendering.procedural.randomness import SceneRandom
from depth_perception.rendering.procedural.scene import Pose, Scene
from depth_perception.rendering.tracer.records import VIEW, to_records
from depth_perception.utils.arrays import Array

CAMERA = Camera.from_hfov(320, 240, 65)
RATE_HZ, HEIGHT_M, PITCH_DEG = 30, 0.8, 8.0
_GREY_NOISE = 1.5

Path = Callable[[float], tuple[float, float, float, float]]
"""From seconds to metres driven, and degrees of yaw, pitch and roll."""


def approaching(seconds: float) -> tuple[float, float, float, float]:
    """Straight on, at 1 m/s."""
    return seconds, 0, 0, 0


def turning(seconds: float) -> tuple[float, float, float, float]:
    """On the spot about all three axes, at up to 90 degrees a second."""
    return 0, 25 * math.sin(3.6 * seconds), 12 * math.sin(5 * seconds), 15 * math.sin(4 * seconds)


def film(generator: Generator, seed: int, path: Path, count: int) -> list[Frame]:
    """The first of this seed's scenes with a clear way and a lit, furnished view."""
    steps = [path(index / RATE_HZ) for index in range(count)]
    for attempt in itertools.count():
        scene = Scene(generator.catalogue, SceneRandom(f"clip {seed}/{attempt}"))
        lay_out(scene, True)
        room, draw = scene.rooms[0], scene.random.random
        x, y = room.x0 + draw() * room.width, room.y0 + draw() * room.depth
        start = Pose(x, y, room.z + HEIGHT_M, draw() * math.tau)
        if not all(room.is_clear(start.at(ahead), 0.3) for ahead in (0, 0.5, 1, 1.5)):
            continue
        viewpoints = [
            Viewpoint(
                Shot.ORDINARY,
                start.at(ahead, turn=math.radians(yaw)),
                Mount(HEIGHT_M, PITCH_DEG + pitch, roll),
                CAMERA.fx / CAMERA.width,
                True,
            )
            for ahead, yaw, pitch, roll in steps
        ]
        arrays = scene.to_arrays()
        seen = generator.renderer.preview(arrays, _views(scene, viewpoints[:1], 32), 24, 32)
        is_room = np.isfinite(seen.depth).all() and 2 < np.median(seen.depth) < 4
        if is_room and (seen.lamplight > 0.02).mean() > 0.3:
            break
    rows, columns = CAMERA.height // 2, CAMERA.width // 2
    rendering = generator.renderer.render(
        arrays, _views(scene, viewpoints, columns), rows, columns, 1
    )
    random, frames = np.random.default_rng(seed), []
    for index, viewpoint in enumerate(viewpoints):
        rgb = expose(rendering.colour[index], np.random.default_rng(seed))
        rgb = (rgb + random.normal(0, _GREY_NOISE, rgb.shape)).clip(0, 255).astype(np.uint8)
        stamp_ns = 10**9 + index * 10**9 // RATE_HZ
        pose = viewpoint.world_from_camera()
        frames.append(Frame(CAMERA, rgb, rendering.depth[index], stamp_ns, pose))
    return frames


def _views(scene: Scene, viewpoints: Sequence[Viewpoint], columns: int) -> Array:
    weather = *scene.sun, *scene.sun_power, *scene.sky, *scene.ambient, False, scene.cloud, 0
    rows = [
        (*each.world_from_camera()[:3].T.ravel(), each.focal * columns, *weather)
        for each in viewpoints
    ]
    return to_records(rows, VIEW)
