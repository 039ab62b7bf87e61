"""Fusion: a rendered room against its true surfaces, and real frames that were left out of the map."""

import dataclasses
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import open3d

from benchmarks import tour
from benchmarks.figures import Figure, command_cost, samples
from depth_perception import Frame, Pipeline, load_backend
from depth_perception.geometry.mesh import Mesh
from depth_perception.geometry.pieces import label_pieces
from depth_perception.reconstruction.config import FusionConfig
from depth_perception.reconstruction.scenes.fusion import Fusion
from depth_perception.reconstruction.scenes.integration import BLOCK
from depth_perception.reconstruction.scenes.trust import trusted_depth
from depth_perception.rendering.casting import MeshCaster
from depth_perception.rendering.mesh_files import read_mesh
from depth_perception.utils.arrays import Floats

_LEFT_OUT_EVERY = 5
# Open3D's fusion gives every reading the same weight, and this truncation in voxels.
_PLAIN_TRUNCATION = 3.0


def run(data: Path) -> Iterator[Figure]:
    yield from _rendered_room()
    yield from _against_open3d(data / "tum_fr1_rpy")
    yield from _walk(data / "hololens_walk")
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
    yield from _figures(name, fusion.volume.mesh(), left_out, error=bar)


def _against_open3d(folder: Path) -> Iterator[Figure]:
    """Every other frame is fused, and the rest score the mesh. Both are given the same depth."""
    frames = [sample.frame.rectified() for _, sample in samples(folder)]
    fusion, pipeline = Fusion(), Pipeline(load_backend("passthrough"), outputs=())
    grid = _plain_grid(fusion)
    for frame in frames[::2]:
        result = pipeline(frame)
        fusion.add(result, frame.pose)
        trusted = dataclasses.replace(frame, depth=trusted_depth(result, fusion.config))
        _plain_step(grid, trusted, fusion.config)()
    found = grid.extract_triangle_mesh(0.5)
    plain = Mesh(found.vertex.positions.numpy(), found.triangle.indices.numpy())
    left_out = [(frame, frame.pose) for frame in frames[1::2]]
    error, coverage, pieces = _figures("45 frames of TUM, Open3D alone", plain, left_out)
    yield from (error, coverage, pieces)
    bars = (error.value, coverage.value - 3, 300)
    yield from _figures("45 frames of TUM", fusion.volume.mesh(), left_out, *bars)


def _walk(folder: Path) -> Iterator[Figure]:
    """The frames that have true depth score the mesh, and the others make it from colour alone."""
    fusion, pipeline, left_out = Fusion(), Pipeline(load_backend("mono"), outputs=()), []
    for frame in (sample.frame for _, sample in samples(folder)):
        if frame.depth is None:
            fusion.add(pipeline(frame), frame.pose)
        else:
            left_out.append((frame.rectified(), frame.pose))
    yield from _figures(f"{folder.name}, colour alone", fusion.volume.mesh(), left_out, error=8)


def _figures(
    name: str,
    mesh: Mesh,
    left_out: Sequence[tuple[Frame, Floats]],
    error: float | None = None,
    coverage: float | None = None,
    pieces: int | None = None,
) -> Iterator[Figure]:
    """The last three are the targets."""
    caster = MeshCaster([mesh])
    errors = np.concatenate(
        [(caster(f.camera, pose).depth - f.depth)[np.isfinite(f.depth)] for f, pose in left_out]
    )
    covered = np.isfinite(errors)
    median = 100 * float(np.median(np.abs(errors[covered])))
    yield Figure(f"{name}: median error", median, "cm", at_most=error)
    yield Figure("of this share of the pixels", 100 * float(covered.mean()), "%", at_least=coverage)
    count = len(np.unique(label_pieces(mesh)[mesh.triangles[:, 0]]))
    yield Figure("in this many pieces", count, at_most=pieces)


def _overhead(name: str, frames: Sequence[Frame]) -> Iterator[Figure]:
    """Frame by frame in turn."""
    fusion, pipeline = Fusion(), Pipeline(load_backend("passthrough"), outputs=())
    grid, seconds = _plain_grid(fusion), np.zeros(2)
    for frame in [frame.rectified() for frame in frames] * 2:
        step = _plain_step(grid, frame, fusion.config)
        start = time.perf_counter()
        step()
        middle = time.perf_counter()
        fusion.add(pipeline(frame), frame.pose)
        seconds += (middle - start, time.perf_counter() - middle)
    yield Figure(f"{name}: Open3D alone, a frame", 500 * seconds[0] / len(frames), "ms")
    yield Figure("fusion adds", 100 * (seconds[1] / seconds[0] - 1), "%", at_most=15)


def _plain_grid(fusion: Fusion) -> Any:
    names, kinds = ("tsdf", "weight", "color"), (open3d.core.float32,) * 3
    return open3d.t.geometry.VoxelBlockGrid(
        names, kinds, (1, 1, 3), fusion.volume.voxel_size, BLOCK
    )


def _plain_step(grid: Any, frame: Frame, config: FusionConfig) -> Callable[[], None]:
    """Open3D is given millimetres, as its own examples do. It takes a pixel's corner for its place."""
    tensor, matrix = open3d.core.Tensor, frame.camera.matrix
    matrix[:2, 2] += 0.5
    images = (np.nan_to_num(frame.depth * 1000).round().astype(np.uint16), frame.rgb)
    depth, colour = (open3d.t.geometry.Image(tensor(image)) for image in images)
    view = (tensor(matrix), tensor(np.linalg.inv(frame.pose)), 1000.0)
    view += (config.max_depth, _PLAIN_TRUNCATION)
    return lambda: grid.integrate(
        grid.compute_unique_block_coordinates(depth, *view), depth, colour, *view
    )
