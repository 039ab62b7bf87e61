"""The slower metrics of one image: edges, normals, and depth compared as a picture."""

import functools
from typing import Any

import numpy as np
from skimage import metrics

from depth_perception.camera import Camera
from depth_perception.errors import WeightsError, needs_extra
from depth_perception.geometry.masks import dilate
from depth_perception.geometry.surface import depth_to_boundaries, depth_to_normals
from depth_perception.utils.arrays import Floats

_EDGE_TOLERANCE_PX = 2
_SSIM_WINDOW = 7


def edge_metrics(depth: Floats, truth: Floats) -> dict[str, float]:
    """F1 of occlusion boundaries, matched within two pixels. Empty if the truth has none."""
    found = depth_to_boundaries(np.where(np.isfinite(truth), depth, np.nan))
    true = depth_to_boundaries(truth)
    if not true.any():
        return {}
    precision = dilate(true, _EDGE_TOLERANCE_PX)[found].mean() if found.any() else 0.0
    recall = dilate(found, _EDGE_TOLERANCE_PX)[true].mean()
    return {"edge_f1": float(2 * precision * recall / (precision + recall or 1))}


def normal_metrics(
    depth: Floats, truth: Floats, camera: Camera, smoothing_px: float
) -> dict[str, float]:
    """Angles between the two surfaces' normals, away from the truth's boundaries."""
    normals = [depth_to_normals(image, camera, smoothing_px) for image in (depth, truth)]
    cosine = np.einsum("...i,...i", *normals)
    cosine = cosine[np.isfinite(cosine) & ~depth_to_boundaries(truth)]
    if not cosine.size:
        return {}
    degrees = np.degrees(np.arccos(cosine.clip(-1, 1)))
    within = {f"normal_within_{limit}": float(np.mean(degrees < limit)) for limit in (3, 5, 10)}
    return {"normal_deg": float(degrees.mean()), **within}


def picture_metrics(depth: Floats, truth: Floats, with_lpips: bool = False) -> dict[str, float]:
    """scikit-image's measures over the pixels with truth; the peak is the furthest true depth."""
    scored = np.isfinite(truth)
    if not scored.any():
        return {}
    depth, truth = (
        np.where(scored & np.isfinite(image), image, np.float32(0)) for image in (depth, truth)
    )
    peak, true, found = float(truth.max()), truth[scored], depth[scored]
    with np.errstate(divide="ignore", invalid="ignore"):
        figures = {
            "nrmse": metrics.normalized_root_mse(true, found),
            "nmi": metrics.normalized_mutual_information(true, found),
            "psnr": metrics.peak_signal_noise_ratio(true, found, data_range=peak),
        }
    if min(truth.shape) >= _SSIM_WINDOW:
        figures["ssim"] = metrics.structural_similarity(truth, depth, data_range=peak, full=True)[
            1
        ][scored].mean()
    if with_lpips:
        figures["lpips"] = _lpips(depth / peak, truth / peak)
    return {name: float(value) for name, value in figures.items() if np.isfinite(value)}


def _lpips(first: Floats, second: Floats) -> float:
    network = _lpips_network()
    import torch

    with torch.no_grad():
        pair = (
            torch.from_numpy(image.clip(0, 1)).expand(1, 3, -1, -1) for image in (first, second)
        )
        return float(network(*pair, normalize=True))


@functools.cache
def _lpips_network() -> Any:
    with needs_extra("lpips"):
        import lpips
    try:
        return lpips.LPIPS(net="alex", verbose=False)
    except OSError as error:
        raise WeightsError(
            f"LPIPS cannot download AlexNet's weights ({error}): leave out --lpips"
        ) from error
