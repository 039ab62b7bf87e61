"""Training targets from a dataset's frame."""

from collections.abc import Callable
from pathlib import Path

import cachetools
import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.rectification import rectifier
from depth_perception.camera.view import downsample, resize_nearest
from depth_perception.errors import InputError
from depth_perception.geometry.surface import depth_to_boundaries, depth_to_normals
from depth_perception.io.recordings.folder import Folder
from depth_perception.training.augmentation.lens import Scene
from depth_perception.utils.arrays import Array, Bytes, Floats
from depth_perception.utils.images import decode_rgb, read_bytes, read_unchanged

_Loader = Callable[..., Scene]
_TARGET_WIDTH = 320
_LONGEST_SIDE = 960


def kept_up_to(limit_bytes: int) -> Callable[[_Loader], _Loader]:
    """Keep the scenes that were loaded last."""
    return cachetools.cached(cachetools.LRUCache(limit_bytes, lambda scene: scene.nbytes))


def load_scene(folder: Folder, index: int) -> Scene:
    """The frame rectified, with depth, normals and labels on a grid about 320 pixels wide.

    Exact depth keeps every pixel.
    """
    item = folder.items[index]
    frame = folder.load(item, with_depth=True).frame
    if frame.rgb is None or frame.depth is None:
        raise InputError(f"{item.colour} has no depth image: training needs depth/{item.name}.png")
    labels = np.zeros(frame.camera.shape, np.uint8)
    if item.labels:
        labels = resize_nearest(read_unchanged(item.labels), frame.camera)

    lens = rectifier(frame.camera)
    is_exact = folder.has_exact_depth
    stride = 1 if is_exact else max(round(frame.camera.width / _TARGET_WIDTH), 1)
    depth: Array = lens.nearest(frame.depth)[::stride, ::stride].copy()
    map_camera = lens.camera.decimated(stride)
    normals = surface_normals(depth, map_camera, is_exact)
    labels = lens.nearest(labels)[::stride, ::stride].copy()
    picture = _modest(lens.camera, lens.colour(frame.rgb))
    return Scene(*picture, map_camera, depth, normals, labels, is_exact)


def surface_normals(depth: Floats, camera: Camera, is_exact: bool) -> Array:
    """HxW metres to HxWx3 float16 normals, NaN at jumps."""
    # Stored depth is terraced, and its normals are noise unless it is smoothed first.
    normals = depth_to_normals(depth, camera, smoothing_px=0.7 if is_exact else 3.5)
    normals[depth_to_boundaries(depth)] = np.nan
    return normals.astype(np.float16)


def without_edges(depth: Floats) -> Floats:
    """A sensor's HxW depth with NaN along its jumps, which it blurs and misplaces by a few pixels."""
    is_near_jump = depth_to_boundaries(depth[::2, ::2]).repeat(2, 0).repeat(2, 1)
    return np.where(is_near_jump[: depth.shape[0], : depth.shape[1]], np.float32(np.nan), depth)


def load_photograph(path: Path, fov_deg: float) -> Scene:
    """A scene of which nothing is known but the picture. `fov_deg` is along its longer side."""
    rgb = decode_rgb(read_bytes(path), str(path))
    height, width = rgb.shape[:2]
    lying = Camera.from_hfov(max(width, height), min(width, height), fov_deg)
    camera, rgb = _modest(lying if width >= height else lying.turned_clockwise(), rgb)
    unknown, labels = np.full((1, 1, 3), np.nan, np.float32), np.zeros((1, 1), np.uint8)
    return Scene(camera, rgb, camera.resized(1, 1), unknown[..., 0].copy(), unknown, labels)


def _modest(camera: Camera, rgb: Bytes) -> tuple[Camera, Bytes]:
    """No network sees more detail than this, even through a long lens."""
    camera = camera.reduced_to(_LONGEST_SIDE)
    return camera, downsample(rgb, camera.width, camera.height)
