"""Three-view methods against a folder of triplets, whose cameras and cube they are told."""

import json
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from tqdm import tqdm

from depth_perception.errors import InputError
from depth_perception.evaluation.detail import picture_metrics
from depth_perception.evaluation.metrics import mean_metrics
from depth_perception.evaluation.shape_metrics import iou, point_metrics
from depth_perception.geometry.voxels import Cube, coarsened, shell
from depth_perception.reconstruction.three_views.hull import Hull
from depth_perception.reconstruction.three_views.inputs import true_relief
from depth_perception.reconstruction.three_views.methods import Method
from depth_perception.reconstruction.three_views.shape import THRESHOLD, Shape
from depth_perception.reconstruction.three_views.triplets import Triplet, find_triplets
from depth_perception.utils.atomic import write_file

FILE = "shapes.json"
THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
_FORMAT = 1
_RESOLUTION = 32


def evaluate_shapes(root: Path, method: Method, limit: int = 0) -> dict[str, float]:
    """Means over the triplets. Lengths are in sides of the cube."""
    folders = [folder for mesh in find_triplets(root) for folder in mesh][: limit or None]
    rows, seconds = [], []
    for folder in tqdm(folders, unit="object", leave=False, delay=2):
        triplet, start = Triplet.load(folder), time.perf_counter()
        shape = method(Hull(triplet.views, Cube()))
        seconds.append(time.perf_counter() - start)
        rows.append(
            _volume_metrics(shape, triplet)
            | _surface_metrics(shape, triplet)
            | _depth_metrics(shape)
        )
    return {
        "objects": len(rows),
        **mean_metrics(rows),
        "latency_ms": 1000 * float(np.median(seconds)),
    }


def write_report(path: Path, source: str, results: Mapping[str, Mapping[str, float]]) -> None:
    report = {"format": _FORMAT, "input": source, "methods": results}
    write_file(path, json.dumps(report, indent=1).encode())


def _volume_metrics(shape: Shape, triplet: Triplet) -> dict[str, float]:
    truth, found = (coarsened(grid, _RESOLUTION) for grid in (triplet.voxels, shape.occupancy))
    solids = {"": found > THRESHOLD} | {f"@{level}": found > level for level in THRESHOLDS}
    return {f"iou{at}": iou(solid, truth) for at, solid in solids.items()} | {
        f"surface_iou{at}": iou(shell(solid), shell(truth)) for at, solid in solids.items()
    }


def _surface_metrics(shape: Shape, triplet: Triplet) -> dict[str, float]:
    try:
        points = shape.mesh().sample(len(triplet.points), np.random.default_rng(0))
    except InputError:
        # Nothing found scores as a speck at the centre.
        points = np.zeros_like(triplet.points)
    return point_metrics(points, triplet.points)


def _depth_metrics(shape: Shape) -> dict[str, float]:
    """Over the object's pixels, with depth counted from one side before the cube's centre."""
    if shape.relief is None:
        return {}
    found, truth = (np.hstack(list(each)) + 1 for each in (shape.relief, true_relief(shape.hull)))
    pictures = picture_metrics(found, truth)
    return {
        "depth_l1": float(np.nanmean(np.abs(found - truth))),
        **{f"depth_{name}": pictures[name] for name in ("psnr", "ssim") if name in pictures},
    }
