"""Classical hole fillers, each in several settings. They take a frame and give metres."""

import functools
import threading
from collections.abc import Callable

import cv2
import numpy as np
import scipy.ndimage

from benchmarks.peers.librealsense import SoftwareCamera
from depth_perception import Frame
from depth_perception.backends.completion.multigrid import GridProblem, solve
from depth_perception.utils.arrays import Floats

Filler = Callable[[Frame], Floats]
_ONE_SDK_USER = threading.Lock()


def nearest(frame: Frame) -> Floats:
    return _nearest(frame.depth)


def _nearest(depth: Floats) -> Floats:
    holes = np.isnan(depth)
    if not holes.any():
        return depth
    return depth[
        tuple(
            scipy.ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
        )
    ]


def inpainting(frame: Frame, method: int, radius: int) -> Floats:
    # In millimetres, since OpenCV's constants expect values far above one.
    millimetres = np.nan_to_num(frame.depth * 1000)
    return cv2.inpaint(millimetres, np.isnan(frame.depth).view(np.uint8), radius, method) / 1000


def global_smoother(frame: Frame, smoothness: float, colour_sigma: float) -> Floats:
    known = np.isfinite(frame.depth)
    smoother = cv2.ximgproc.createFastGlobalSmootherFilter(frame.rgb, smoothness, colour_sigma)
    total, weight = (
        smoother.filter(image) for image in (np.nan_to_num(frame.depth), known.astype(np.float32))
    )
    spread = np.where(weight > 1e-12, total / np.maximum(weight, 1e-12), np.float32(np.nan))
    return _nearest(np.where(known, frame.depth, spread))


def smoothness_only(frame: Frame, in_log: bool) -> Floats:
    value = np.log(nearest(frame)) if in_log else nearest(frame)
    ones, weight = (
        np.ones_like(value),
        np.where(np.isnan(frame.depth), 0, np.inf).astype(np.float32),
    )
    solved = solve(GridProblem(value, weight, ones, 0 * ones, ones, 0 * ones))
    return np.exp(solved) if in_log else solved


def realsense(frame: Frame, mode: int) -> Floats:
    """What its filter leaves open, at the image's rim, is given the nearest value."""
    with _ONE_SDK_USER:
        device = software_camera(frame.camera)
        return _nearest(device.filtered(frame.depth, device.rs.hole_filling_filter(mode)))


software_camera = functools.cache(SoftwareCamera)

FILLERS: dict[str, list[Filler]] = {
    "nearest": [nearest],
    "OpenCV inpainting": [
        functools.partial(inpainting, method=method, radius=radius)
        for method in (cv2.INPAINT_NS, cv2.INPAINT_TELEA)
        for radius in (2, 4)
    ],
    "fast global smoother": [
        functools.partial(global_smoother, smoothness=smoothness, colour_sigma=sigma)
        for smoothness in (3, 30, 300)
        for sigma in (2, 4, 8, 16)
    ],
    "smoothness-only solve": [
        functools.partial(smoothness_only, in_log=in_log) for in_log in (False, True)
    ],
    "librealsense hole filter": [functools.partial(realsense, mode=mode) for mode in range(3)],
}
