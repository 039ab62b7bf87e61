"""The published networks on NYU, and the runtimes. `MODELS/<network>/model.onnx` holds unshipped ones."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, samples, scores, side_by_side, unshipped
from depth_perception import Frame, load_backend
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.metrics import depth_metrics, mean_metrics
from depth_perception.evaluation.protocols import Protocol

_UNSHIPPED = ("resnet_unet", "dense_autoencoder", "pix2pix", "semantic_pac")
_SMALLEST = "mobilenet_dilated"


def run(data: Path) -> Iterator[Figure]:
    baseline = _mean_depth_map(data / "nyu")
    yield Figure("the mean depth map: delta1", baseline["delta1"])
    yield Figure("the mean depth map: RMSE", baseline["rmse"], "m")
    models = {_SMALLEST: {}} | {
        name: {"weights": path} for name, path in unshipped(*_UNSHIPPED).items()
    }
    for name, options in models.items():
        nyu = scores(data / "nyu", name, options, detail_frames=1)
        bar = 0.70 if name == _SMALLEST else round(baseline["delta1"], 3)
        yield Figure(f"{name}: delta1", nyu["delta1"], at_least=bar)
        yield Figure(f"{name}: RMSE", nyu["rmse"], "m", at_most=round(baseline["rmse"], 3))

    backends = {
        name: load_backend(name, **options) for name, options in {"mono": {}, **models}.items()
    }
    for name in ("mono", _SMALLEST):
        for runtime in ("onnxruntime", "torch"):
            backends[f"{name} on {runtime}"] = load_backend(name, runtime=runtime, device="cpu")
    _, sample = next(samples(data / "nyu"))
    frame = Frame(sample.frame.camera, sample.frame.rgb)
    times = side_by_side({name: functools.partial(each, frame) for name, each in backends.items()})
    yield from (Figure(name, time, "ms") for name, time in times.items())
    yield Figure(f"{_SMALLEST} against mono", times["mono"] / times[_SMALLEST], "x", at_least=2)


def _mean_depth_map(nyu: Path) -> dict[str, float]:
    depths = [sample.frame.depth[::4, ::4].copy() for _, sample in samples(nyu, split="train")]
    mean = np.nanmean(depths, axis=0).repeat(4, axis=0).repeat(4, axis=1)
    protocol = Protocol(ScoringConfig(), "mean", uses_depth=False)
    return mean_metrics(depth_metrics(mean, protocol(*each).reference) for each in samples(nyu))
