"""Fusion: a rendered room against its true surfaces, and real frames that were left out of the map."""

import dataclasses
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import open3d

from benchmarks import tour
from benchmarks.figures import Figure, command_cost, samples
from depth_perception import Frame, Pipeline, load_backend
from depth_perception.reconstruction.config import FusionConfig
from depth_perception.reconstruction.scenes.fusion import Fusion
from depth_perception.reconstruction.scenes.volume import new_grid
from depth_perception.rendering.casting import MeshCaster
from depth_perception.rendering.mesh_files import read_mesh
from depth_perception.utils.arrays import Floats

_LEFT_OUT_EVERY = 5


def run(data: Path) -> Iterator[Figure]:
    yield from _rendered_room()
    for name in ("tum_fr1_rpy", "hololens"):
        frames = [sample.frame for _, sample in samples(data / name)]
        recorded = [frame.pose for frame in frames]
        yield from _left_out(f"{name}, sensor", frames, "passthrough", recorded, bar=2)
        yield from _left_out(f"{name}, colour alone", frames, "mono", recorded)
        tracker, pipeline = Fusion(), Pipeline(load_backend("passthrough"), outputs=())
        tracked = [tracker.track(pipeline(frame)) for frame in frames]
        yield Figure(f"{name}: tracked by odometry", 100 * tracker.volume.frames / len(frames), "%")
        yield from _left_out(f"{name}, sensor and odometry", frames, "passthrough", tracked)
        yield from _overhead(name, frames)


def _rendered_room() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        for count in (90, 360):
            folder, out = Path(scratch, str(count)), Path(scratch, f"{count}.ply")
            tour.write(folder, tour.frames(count))
            seconds, megabytes = command_cost("reconstruct", "scene", folder, "--out", out)
            yield Figure(f"the room from {count} frames: the command", seconds, "s")
            yield Figure("its peak memory", megabytes, "MB", at_most=2000)
        mesh = read_mesh(out)
    errors = 100 * tour.distances(mesh.vertices)
    yield Figure("vertices to the true room, median", float(np.median(errors)), "cm")
    yield Figure("the 99.9th percentile", float(np.percentile(errors, 99.9)), "cm", at_most=1)
    yield Figure("the largest", float(errors.max()), "cm")
    caster = MeshCaster([mesh])
    near = [np.abs(caster(f.camera, f.pose).depth - f.depth) < 0.01 for f in tour.frames(7)]
    yield Figure("pixels of other views within a voxel", 100 * float(np.mean(near)), "%")


def _left_out(
    name: str,
    frames: Sequence[Frame],
    backend: str,
    poses: Sequence[Floats | None],
    bar: float | None = None,
) -> Iterator[Figure]:
    fusion, pipeline, left_out = Fusion(), Pipeline(load_backend(backend), outputs=()), []
    for index, (frame, pose) in enumerate(zip(frames, poses, strict=True)):
        if index % _LEFT_OUT_EVERY != _LEFT_OUT_EVERY // 2:
            given = frame if pipeline.backend.uses_depth else dataclasses.replace(frame, depth=None)
            fusion.add(pipeline(given), pose)
        elif pose is not None:
            left_out.append((frame.rectified(), pose))
    caster = MeshCaster([fusion.volume.mesh()])
    errors = np.concatenate(
        [(caster(f.camera, pose).depth - f.depth)[np.isfinite(f.depth)] for f, pose in left_out]
    )
    covered = np.isfinite(errors)
    yield Figure(
        f"{name}: median error", 100 * float(np.median(np.abs(errors[covered]))), "cm", at_most=bar
    )
    yield Figure("of this share of the pixels", 100 * float(covered.mean()), "%")


def _overhead(name: str, frames: Sequence[Frame]) -> Iterator[Figure]:
    """Frame by frame in turn. Open3D is given millimetres, as its own examples do."""
    config, pipeline = FusionConfig(), Pipeline(load_backend("passthrough"), outputs=())
    fusion, grid, tensor = Fusion(config), new_grid(config.voxel_size), open3d.core.Tensor
    seconds = np.zeros(2)
    for frame in [frame.rectified() for frame in frames] * 2:
        images = (np.nan_to_num(frame.depth * 1000).astype(np.uint16), frame.rgb)
        depth, colour = (open3d.t.geometry.Image(tensor(image)) for image in images)
        view = (tensor(frame.camera.matrix), tensor(np.linalg.inv(frame.pose)), 1000.0)
        view += (config.max_depth, fusion.volume.truncation)
        start = time.perf_counter()
        grid.integrate(grid.compute_unique_block_coordinates(depth, *view), depth, colour, *view)
        middle = time.perf_counter()
        fusion.add(pipeline(frame), frame.pose)
        seconds += (middle - start, time.perf_counter() - middle)
    yield Figure(f"{name}: Open3D alone, a frame", 500 * seconds[0] / len(frames), "ms")
    yield Figure("fusion adds", 100 * (seconds[1] / seconds[0] - 1), "%", at_most=15)
