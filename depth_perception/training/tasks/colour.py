"""What the recipes for depth from colour share: their data, validation and calibration."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.evaluation.metrics import depth_metrics, mean_metrics
from depth_perception.networks.colour import ColourNetwork, log_size
from depth_perception.networks.layers import upsample
from depth_perception.training import calibration
from depth_perception.training.config import TrainConfig
from depth_perception.training.data.samples import Sample, SampleGenerator
from depth_perception.training.losses import depth as losses
from depth_perception.training.tasks.base import Batch, Task, collate
from depth_perception.utils.arrays import Array

_FRAMES_A_MODEL_COUNTS_AS = 20
_SAMPLES_A_DIRECTION = 6
_VIEWS_OF_A_SIDE = 700
_PIXELS_OF_A_FRAME = 1000
_INT8_SAMPLES = 120
_ROOM_SIZE_M = 10.0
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
        self._samples = SampleGenerator(data, config, self.network, self.STRONG_LENS_SHARE)
        frames = sum(len(each) for source in self._samples.sources.each for each in source.training)
        self.scarcity = (
            _FRAMES_A_MODEL_COUNTS_AS / (_FRAMES_A_MODEL_COUNTS_AS + frames) * bool(config.from_)
        )
        """How much the starting model knows, against the data: from 0 to 1."""
        if config.keep == "auto":
            self.keep = self.scarcity

    def batch(self, random: np.random.Generator) -> Batch:
        """Smaller images come in greater numbers, so that every step costs about the same."""
        patches = self._samples.random_patches(random)
        count = max(round(self.config.batch_size * self.network.patches / patches), 1)
        return collate(self._samples.augmented(count, patches, random))

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Each source's held-out frames through their own lens, one twice as long, and at a small size."""
        usual, small = self.network.patches, self.network.sizes[:2][-1]
        scores = {"rendered": _scores(network, self._samples.held_out_rooms)}
        for source in self._samples.validated:
            views = {"": (usual, 1), "_zoomed": (usual, 2)}
            views |= {"_small": (small, 1)} if small < usual else {}
            scores[source.name] = {
                name + suffix: value
                for suffix, view in views.items()
                for name, value in _scores(
                    network, self._samples.held_out(source.validation, *view)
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
        count = _SAMPLES_A_DIRECTION * network.ood_head.familiar.shape[1]
        # Folders of renders may take half of the draws.
        count *= 2 if any(source.is_exact for source in self._samples.sources.each) else 1
        samples = [
            self._samples.augmented(1, self._samples.random_patches(random), random)[0]
            for _ in range(count)
        ]
        features = _features(network, samples)
        # Only real pictures make a real camera familiar.
        is_real = torch.tensor([not sample["teaches_edges"].any() for sample in samples])
        calibration.fit_familiar(
            network.ood_head, features[is_real] if is_real.sum() > count / 4 else features
        )
        if self._samples.photographs:
            indoors, outdoors = (
                _features(network, self._samples.of_side(is_outdoors, _VIEWS_OF_A_SIDE, random))
                for is_outdoors in (False, True)
            )
            # Photographers seldom face a bare wall or floor, and robots often do.
            is_near = [not (sample["depth"] > _ROOM_SIZE_M).any() for sample in samples]
            indoors = torch.cat([features[torch.tensor(is_near)], indoors])
            calibration.fit_outdoors(network.ood_head, indoors, outdoors)
        if frames := list(self._held_out_errors(network, random)):
            calibration.fit_sigma(network.ood_head, frames)

    def calibration_inputs(self) -> Iterator[dict[str, Array]]:
        random = np.random.default_rng(self.config.seed)
        for patches in itertools.islice(itertools.cycle(self.network.sizes), _INT8_SAMPLES):
            (sample,) = self._samples.augmented(1, patches, random, 4 / 3)
            yield {name: sample[name][None] for name in ("image", "rays")}

    def _held_out_errors(
        self, network: ColourNetwork, random: np.random.Generator
    ) -> Iterator[calibration.HeldOutErrors]:
        """At every size, on real cameras if there are any: errors on renders say little of theirs."""
        validated = self._samples.validated
        for source in [each for each in validated if not each.is_exact] or validated:
            for patches, zoom in itertools.product(network.sizes, (1, 2)):
                samples = self._samples.held_out(source.validation, patches, zoom)
                for output, features, batch in _run(network, samples):
                    error, known = losses.masked_error(output.log_depth, batch["depth"].log())
                    if known.any():
                        some = torch.from_numpy(
                            random.integers(int(known.sum()), size=_PIXELS_OF_A_FRAME)
                        )
                        size = log_size(batch["rays"], network.patches).item()
                        yield calibration.HeldOutErrors(
                            features[0],
                            error[known][some],
                            output.log_sigma[known][some],
                            size,
                        )


def predict(network: nn.Module, batch: Batch) -> tuple[Any, Tensor]:
    """The outputs in float32, with sigma as it was learnt; and the features that `ood_head` reads."""
    assert isinstance(network, ColourNetwork)
    parts, features = network.uncalibrated(batch["image"], batch["rays"])
    output = parts._make(part.float() for part in parts)
    factor = output.log_depth.shape[3] // output.log_sigma.shape[3]
    return output._replace(log_sigma=upsample(output.log_sigma, factor)), features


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
