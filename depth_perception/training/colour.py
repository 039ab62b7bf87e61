"""What the recipes for depth from colour share: their data, validation and calibration."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.evaluation.metrics import depth_metrics, mean_metrics
from depth_perception.networks.colour import ColourNetwork
from depth_perception.networks.layers import enlarge
from depth_perception.training import doubt_fitting, losses
from depth_perception.training.config import TrainConfig
from depth_perception.training.task import Batch, Task, collate
from depth_perception.training.views import Sample, Views
from depth_perception.utils.arrays import Array

_FRAMES_A_MODEL_COUNTS_AS = 20
_SAMPLES_A_DIRECTION = 6
_VIEWS_OF_A_SIDE = 700
_PIXELS_OF_A_TRIAL = 1000
_REPORTED = (
    "delta1",
    "delta1_zoomed",
    "delta1_small",
    "abs_rel",
    "scale",
    "normal_deg",
    "label_accuracy",
)


class ColourTask(Task):
    STRONG_LENS_SHARE: ClassVar[float] = 0.5
    """The share of the samples that are seen through a lens far from their own."""
    network: ColourNetwork

    def __init__(self, data: Sequence[Path], config: TrainConfig, shape: Mapping[str, int]) -> None:
        super().__init__(data, config, shape)
        self._views = Views(data, config, self.network, self.STRONG_LENS_SHARE)
        frames = sum(len(each) for source in self._views.sources.each for each in source.training)
        self.scarcity = (
            _FRAMES_A_MODEL_COUNTS_AS / (_FRAMES_A_MODEL_COUNTS_AS + frames) * bool(config.from_)
        )
        """How much the starting model knows, against the data: from 0 to 1."""
        if config.keep == "auto":
            self.keep = self.scarcity

    def batch(self, random: np.random.Generator) -> Batch:
        """Smaller images come in greater numbers, so that every step costs about the same."""
        patches = self._views.random_patches(random)
        count = max(round(self.config.batch_size * self.network.patches / patches), 1)
        return collate(self._views.augmented(count, patches, random))

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Each source's held-out frames through their own lens, one twice as long, and at a small size."""
        usual, small = self.network.patches, self.network.sizes[:2][-1]
        scores = {"rendered": _scores(network, self._views.held_out_rooms())}
        for source in self._views.validated:
            views = {"": (usual, 1), "_zoomed": (usual, 2)}
            views |= {"_small": (small, 1)} if small < usual else {}
            scores[source.name] = {
                name + suffix: value
                for suffix, view in views.items()
                for name, value in _scores(
                    network, self._views.held_out(source.validation, *view)
                ).items()
            }
        return {
            f"{source}/{name}": figures[name]
            for source, figures in scores.items()
            for name in _REPORTED
            if name in figures
        }

    def finish(self, network: nn.Module) -> None:
        """Fit what the network cannot learn by descent: how wrong it is on what it has not seen."""
        assert isinstance(network, ColourNetwork)
        random = np.random.default_rng(self.config.seed)
        count = _SAMPLES_A_DIRECTION * network.doubt.familiar.shape[1]
        familiar = _features(
            network,
            (
                self._views.augmented(1, self._views.random_patches(random), random)[0]
                for _ in range(count)
            ),
        )
        doubt_fitting.fit_familiar(network.doubt, familiar)
        if trials := list(self._trials(network, random)):
            doubt_fitting.fit_sigma(network.doubt, trials)
        if self._views.photographs:
            indoors, outdoors = (
                _features(network, (self._views.of_photograph(p, random) for p in _some(paths)))
                for paths in self._views.photographs
            )
            doubt_fitting.fit_outdoors(network.doubt, torch.cat([familiar, indoors]), outdoors)

    def calibration_inputs(self) -> Iterator[dict[str, Array]]:
        for sample in self._views.augmented(
            160, self.network.patches, np.random.default_rng(self.config.seed), 4 / 3
        ):
            yield {name: sample[name][None] for name in ("image", "rays")}

    def _trials(
        self, network: nn.Module, random: np.random.Generator
    ) -> Iterator[doubt_fitting.Trial]:
        for source in self._views.validated:
            # A few frames from a new camera say nearly as much as many from a known one.
            weight = len(source.validation) ** -0.75
            for zoom in (1, 2):
                for output, features, batch in _run(
                    network, self._views.held_out(source.validation, self.network.patches, zoom)
                ):
                    error, known = losses.masked_error(output.log_depth, batch["depth"].log())
                    if known.any():
                        some = torch.from_numpy(
                            random.integers(int(known.sum()), size=_PIXELS_OF_A_TRIAL)
                        )
                        yield doubt_fitting.Trial(
                            features[0], error[known][some], output.log_sigma[known][some], weight
                        )


def predict(network: nn.Module, batch: Batch) -> tuple[Any, Tensor]:
    """The outputs in float32, with sigma as it was learnt; and the features that `Doubt` reads."""
    assert isinstance(network, ColourNetwork)
    parts, features = network.uncalibrated(batch["image"], batch["rays"])
    output = parts._make(part.float() for part in parts)
    factor = output.log_depth.shape[3] // output.log_sigma.shape[3]
    return output._replace(log_sigma=enlarge(output.log_sigma, factor)), features


def _some(paths: list[Path]) -> list[Path]:
    """Evenly chosen; of few, each twice."""
    count = min(_VIEWS_OF_A_SIDE, 2 * len(paths))
    return [paths[index * len(paths) // count] for index in range(count)]


def _run(network: nn.Module, samples: Iterable[Sample]) -> Iterator[tuple[Any, Tensor, Batch]]:
    for sample in samples:
        with torch.no_grad():
            output, features = predict(network, batch := collate([sample]))
        yield output, features, batch


def _features(network: nn.Module, samples: Iterable[Sample]) -> Tensor:
    return torch.cat([features for _, features, _ in _run(network, samples)])


def _scores(network: nn.Module, samples: Iterable[Sample]) -> dict[str, float]:
    return mean_metrics(
        _score(output._asdict(), batch) for output, _, batch in _run(network, samples)
    )


def _score(maps: Mapping[str, Tensor], batch: Batch) -> dict[str, float]:
    depth = maps["log_depth"].exp()
    figures = depth_metrics(depth.numpy(), batch["depth"].numpy())
    figures["scale"] = (depth / batch["depth"]).nanmedian().item()
    if "normals" in maps:
        normals = losses.sampled(batch["normals"], maps["normals"].shape[3])
        cosine = functional.cosine_similarity(maps["normals"], normals).clamp(-1, 1)
        if cosine.isfinite().any():
            figures["normal_deg"] = cosine.acos().rad2deg().nanmean().item()
    if (
        "labels" in maps
        and (labels := losses.sampled(batch["labels"], maps["labels"].shape[2])).any()
    ):
        right = maps["labels"].argmax(-1) + 1 == labels
        figures["label_accuracy"] = right[labels > 0].float().mean().item()
    return figures
