"""What the networks are given, in training and in use."""

import cv2
import numpy as np

from depth_perception.camera.view import downsample
from depth_perception.reconstruction.three_views.hull import FINE, Hull
from depth_perception.reconstruction.three_views.views import CLOSE_UP_PX
from depth_perception.utils.arrays import Array, Floats

_SMALL_PX = 128
_BEHIND = 0.9


def volume_inputs(hull: Hull, resolution: int) -> dict[str, Array]:
    """For the networks that give voxels.

    images: 3 x 5 x 128 x 128. hull: 3 x R x R x R. projections: 3 x 4 x 4, which take a point in
    cube sides from the centre to (u w, v w, w, depth from the centre), with u and v from -1 to 1.
    """
    cube, distances = hull.cube, hull.distances(resolution)
    shares = hull.shares(distances)
    world_from_unit = np.diag([*[cube.side] * 3, 1.0])
    world_from_unit[:3, 3] = cube.centre
    projections = []
    for view in hull.views:
        x, y, z = (np.linalg.inv(view.pose) @ world_from_unit / cube.side)[:3]
        zoom = view.camera.fx / (CLOSE_UP_PX / 2)
        projections.append([zoom * x, zoom * y, z, [*z[:3], 0]])
    return {
        "images": _images(hull, _SMALL_PX),
        "projections": np.array(projections, np.float32),
        "hull": np.stack([(distances / 16).clip(-1, 3), shares, np.sign(shares)]),
    }


def depth_inputs(hull: Hull) -> dict[str, Array]:
    """images: 3 x 6 x 256 x 256, of which the last channel is the hull's own relief."""
    fronts = np.nan_to_num(depth_to_relief(hull, hull.front_depths()), nan=_BEHIND)
    return {"images": np.concatenate([_images(hull, CLOSE_UP_PX), fronts[:, None]], axis=1)}


def depth_to_relief(hull: Hull, depths: Floats) -> Floats:
    """The three views' depths, counted from the cube's centre in cube sides."""
    return ((depths - _centres(hull)) / hull.cube.side).astype(np.float32)


def true_relief(hull: Hull) -> Floats:
    return depth_to_relief(hull, np.array([view.depth for view in hull.views]))


def _centres(hull: Hull) -> Floats:
    return np.array([view.depth_of(hull.cube) for view in hull.views])[:, None, None]


def _images(hull: Hull, size: int) -> Floats:
    """Colour about the object's own mean, the silhouette, and how far inside it each pixel is."""
    images = np.empty((len(hull.views), 5, size, size), np.float32)
    for image, view, margin in zip(images, hull.views, hull.margins, strict=True):
        cover = view.mask * np.uint8(255)
        mean = np.array(cv2.mean(view.rgb, cover)[:3], np.float32)[:, None, None]
        image[3] = downsample(cover, size, size) / np.float32(255)
        colour = downsample(view.rgb, size, size).transpose(2, 0, 1)
        image[:3] = 3 * (colour - mean) / (mean + 20) * (image[3] > 0.7)
        image[4] = downsample(margin, size, size).clip(0) * (8 * view.depth_of(hull.cube) / FINE)
    return images
