"""The three-view methods on the test meshes. `MODELS/<network>/model.onnx` holds unshipped ones."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, command_cost, unshipped
from depth_perception.errors import InputError
from depth_perception.evaluation.shape_metrics import iou
from depth_perception.evaluation.shapes import THRESHOLDS, evaluate_shapes
from depth_perception.geometry.voxels import Cube, coarsened, mesh_to_voxels
from depth_perception.reconstruction.config import METHODS, BuilderConfig, MethodConfig, RigConfig
from depth_perception.reconstruction.three_views.builder import build_triplets
from depth_perception.reconstruction.three_views.hull import FINE, Hull
from depth_perception.reconstruction.three_views.methods import Method, load_method
from depth_perception.reconstruction.three_views.photographs import read_photographs
from depth_perception.reconstruction.three_views.rig import fit_rig
from depth_perception.reconstruction.three_views.triplets import Triplet, find_triplets

_DEFAULT = METHODS[0]
_SHOWN = ("iou", "surface_iou", "chamfer", "f_score", "emd", "depth_l1", "depth_psnr", "depth_ssim")


def run(data: Path) -> Iterator[Figure]:
    weights = {"hull": "", _DEFAULT: ""} | unshipped("zgan", "d3net")
    methods = {
        name: load_method(MethodConfig(method=name, weights=str(weights[name]))) for name in weights
    }
    with tempfile.TemporaryDirectory() as scratch:
        build_triplets(data / "meshes" / "test", root := Path(scratch, "test"), BuilderConfig(1))
        results = {name: evaluate_shapes(root, method) for name, method in methods.items()}
        for name, figures in results.items():
            yield from (Figure(f"{name}: {key}", figures[key]) for key in _SHOWN if key in figures)
            yield Figure(f"{name}: from views to voxels", figures["latency_ms"], "ms")
        best_hull = max(results["hull"][f"iou@{level}"] for level in THRESHOLDS)
        yield Figure("hull: iou at its best threshold", best_hull)
        yield Figure(f"{_DEFAULT} over that", results[_DEFAULT]["iou"] - best_hull, at_least=0.05)
        folders = [folder for mesh in find_triplets(root) for folder in mesh]
        for name in ("hull", _DEFAULT):
            scores, seconds = np.array([from_pictures(each, methods[name]) for each in folders]).T
            yield Figure(f"{name}, from the pictures alone: iou", scores.mean())
            yield Figure("from files to a coloured mesh", float(np.median(seconds)), "s", at_most=1)
        pictures = sorted(folders[0].glob("?.png"))
        seconds, _ = command_cost(
            "reconstruct", "object", *pictures, "--out", Path(scratch, "a.ply")
        )
        yield Figure("the whole command", seconds, "s")


def from_pictures(folder: Path, method: Method) -> tuple[float, float]:
    """IoU with no mask, lens or pose given, and the seconds taken. A refusal scores nothing."""
    start, config = time.perf_counter(), RigConfig()
    try:
        rig = fit_rig(read_photographs(sorted(folder.glob("?.png")), [], config), config)
        mesh = method(Hull.tight(rig.views)).mesh()
    except InputError:
        return 0.0, time.perf_counter() - start
    seconds = time.perf_counter() - start
    grids = (mesh_to_voxels(mesh.normalised(), Cube(), FINE), Triplet.load(folder).voxels)
    return iou(*(coarsened(grid, 32) for grid in grids)), seconds
