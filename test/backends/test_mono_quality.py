"""Floors a little under what the shipped model scores, so that a worse one is noticed."""

import numpy as np
import pytest

from benchmarks.depth.edges import edge_f1
from depth_perception import Frame
from depth_perception.evaluation.metrics import depth_metrics
from depth_perception.frame import SIGMAS_IN_90
from depth_perception.io.recordings import open_recording
from depth_perception.rendering.generator import Generator
from depth_perception.ros.tools.demo import write_photograph


@pytest.fixture(scope="module")
def motorcycle(tmp_path_factory):
    write_photograph(folder := tmp_path_factory.mktemp("motorcycle"))
    with open_recording(folder) as recording:
        return next(recording.entries(with_depth=True)).load().frame


@pytest.fixture(scope="module")
def low_views(photo):
    generator = Generator(photos=[photo.rgb])
    heights = {seed: generator.picture(seed, 32, 24, True).mount.height for seed in range(50)}
    low = [seed for seed, height in heights.items() if height < 0.6]
    return [generator.picture(seed, 256, 192, True) for seed in low[:16]]


@pytest.mark.parametrize(
    ("patches", "most_abs_rel", "least_f1"), [(63, 0.14, 0.39), (192, 0.10, 0.435)]
)
def test_shape_and_edges_of_a_photograph(mono, motorcycle, patches, most_abs_rel, least_f1):
    depth = mono.with_patches(patches)(Frame(motorcycle.camera, motorcycle.rgb)).depth
    scaled = depth / np.nanmedian(depth / motorcycle.depth)
    abs_rel, f1 = (
        depth_metrics(scaled, motorcycle.depth)["abs_rel"],
        edge_f1(depth, motorcycle.depth),
    )
    assert abs_rel < most_abs_rel
    assert f1 > least_f1


@pytest.mark.parametrize(("patches", "least_delta1"), [(63, 0.47), (192, 0.55)])
def test_metres_and_sigma_from_a_robots_height(mono, low_views, patches, least_delta1):
    delta1, inside = [], []
    for view in low_views:
        estimate = mono.with_patches(patches)(Frame(view.camera, view.rgb))
        delta1.append(depth_metrics(estimate.depth, view.depth)["delta1"])
        inside.append(np.abs(np.log(estimate.depth / view.depth)) < SIGMAS_IN_90 * estimate.sigma)
    assert np.mean(delta1) > least_delta1
    assert 0.8 < np.mean(inside) < 0.97
