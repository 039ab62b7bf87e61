"""Every expected value here is worked out by hand."""

import math

import numpy as np
import pytest

from depth_perception import Camera
from depth_perception.evaluation.detail import edge_metrics, normal_metrics, picture_metrics
from depth_perception.evaluation.metrics import (
    depth_metrics,
    error_by_distance,
    flicker,
    mean_metrics,
)


def image(*rows):
    return np.array(rows, np.float32)


def test_the_standard_metrics():
    # Ratios 1, 1.5, 0.5 and 1.75; the last pixel has no truth.
    figures = depth_metrics(image([1, 3, 2, 7, 9]), image([1, 2, 4, 4, np.nan]))
    logs = np.log([1, 1.5, 0.5, 1.75])
    assert figures == pytest.approx(
        {
            "delta1": 0.25,
            "delta2": 0.5,
            "delta3": 0.75,
            "within_5_percent": 0.25,
            "abs_rel": (0.5 + 0.5 + 0.75) / 4,
            "sq_rel": (1 / 2 + 4 / 4 + 9 / 4) / 4,
            "rmse": math.sqrt(14 / 4),
            "mae": 6 / 4,
            "coverage": 1,
            "rmse_log": math.sqrt((logs**2).mean()),
            "silog": 100 * logs.std(),
        }
    )


def test_an_unknown_pixel_is_wrong_and_counts_as_zero_metres():
    figures = depth_metrics(image([2, np.nan, np.inf, -np.inf]), image([2, 2, 2, 2]))
    assert (figures["delta3"], figures["coverage"], figures["rmse"]) == pytest.approx(
        (0.25, 0.25, math.sqrt(3))
    )
    assert depth_metrics(image([1]), image([np.nan])) == {}


def test_figures_are_means_over_images():
    assert mean_metrics([{"a": 1, "b": 4}, {}, {"a": 2}]) == {"a": 1.5, "b": 4}


def test_error_by_distance():
    errors, counts = error_by_distance(image([0.6, 0.5, 5]), image([0.5, 0.5, 2.5]))
    np.testing.assert_allclose([errors[:3], counts[:3]], [[0.2, 0, 1], [2, 0, 1]], atol=1e-6)


def test_flicker():
    assert flicker(image([0.1, 0.3, np.nan]), image([0.2, 0.0, 1])) == pytest.approx(0.2)


@pytest.mark.parametrize(("shift", "f1"), [(0, 1), (2, 1), (3, 0.5), (6, 0)])
def test_edge_accuracy(shift, f1):
    def step(at):
        return np.where(np.arange(30) < at, 1, 2).astype(np.float32) * np.ones((9, 1), np.float32)

    assert edge_metrics(step(10 + shift), step(10)) == {"edge_f1": f1}


def test_normal_error():
    camera = Camera.from_hfov(40, 30, 40)
    tilted = 1 / (1 + math.tan(math.radians(4)) * camera.slopes()[0] * np.ones((30, 1), np.float32))
    figures = normal_metrics(tilted, np.ones((30, 40), np.float32), camera, 0)
    assert figures == pytest.approx(
        {"normal_deg": 4, "normal_within_3": 0, "normal_within_5": 1, "normal_within_10": 1},
        abs=0.01,
    )


def test_picture_metrics():
    truth = np.tile(image([3, 4]), (8, 4))
    figures = picture_metrics(truth + 1, truth)
    # Each 7x7 window has the mean 24/7 or 25/7, and the same variance in both images.
    ssim = np.mean(
        [(2 * m * (m + 1) + 0.04**2) / (m**2 + (m + 1) ** 2 + 0.04**2) for m in (24 / 7, 25 / 7)]
    )
    assert figures == pytest.approx(
        {"nrmse": 1 / math.sqrt(12.5), "nmi": 2, "psnr": 10 * math.log10(16), "ssim": ssim},
        abs=1e-3,
    )
