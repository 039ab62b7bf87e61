"""The recipes for `ddrnet` and `lapden`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.backends.denoising.features import DenoisingInput
from depth_perception.geometry.surface import depth_to_boundaries
from depth_perception.geometry.units import inverse_depth
from depth_perception.networks.denoiser_interface import LARGEST_CORRECTION
from depth_perception.networks.denoisers import (
    Correction,
    Denoiser,
    apply_correction,
)
from depth_perception.networks.layers import upsample
from depth_perception.rendering.sensor_noise import smooth_noise
from depth_perception.training.config import TrainConfig
from depth_perception.training.data.pairs import Pairs
from depth_perception.training.losses.denoising import normals_of, shading_loss, structure_loss
from depth_perception.training.losses.depth import gradient_loss, masked_mean
from depth_perception.training.tasks.base import Batch, Task, collate
from depth_perception.utils.arrays import Array

_WINDOW = 128
_VALIDATION_SAMPLES = 128
_CALIBRATION_WINDOWS = 96


class _DenoisingTask(Task):
    SHAPES: ClassVar[Mapping[str, Mapping[str, int]]] = {
        "default": {},
        "tiny": {"width": 4},
        "paper": {"width": 32, "blocks": 5},
    }
    FILLS_HOLES: ClassVar[bool]
    allows_bfloat16 = False

    def __init__(self, data: Sequence[Path], config: TrainConfig, shape: Mapping[str, int]) -> None:
        super().__init__(data, config, shape)
        self._pairs = Pairs(data, config.validation_share)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            self.network.parameters(), self.config.peak_rate(), weight_decay=0.01, fused=True
        )

    def batch(self, random: np.random.Generator) -> Batch:
        return collate([self._sample(random, False) for _ in range(self.config.batch_size)])

    def validate(self, network: nn.Module) -> dict[str, float]:
        """The share of the raw error that is left, in held-out rooms with held-out meshes."""
        random, shares = np.random.default_rng(0), []
        for _ in range(_VALIDATION_SAMPLES):
            batch = collate([self._sample(random, True)])
            with torch.no_grad():
                error = _apply(network(batch["features"]), batch) - batch["target"]
            after, before = (
                masked_mean(each.abs(), batch["known"]) for each in (error, batch["target"])
            )
            shares += [float(after / before)] if before > 0 else []
        return {"error_left": float(np.mean(shares))}

    def calibration_inputs(self) -> Iterator[dict[str, Array]]:
        """Many windows as one image. The rare large activations mark jumps, and must not be clipped."""
        random = np.random.default_rng(self.config.seed)
        windows = [self._sample(random, False)["features"] for _ in range(_CALIBRATION_WINDOWS)]
        yield {"features": np.concatenate(windows, axis=2)[None]}

    def _sample(self, random: np.random.Generator, held_out: bool) -> dict[str, Array]:
        pair = self._pairs.draw(random, _WINDOW, held_out)
        raw = pair.raw
        if random.random() < 0.4:
            raw = np.where(
                smooth_noise(raw.shape, random.uniform(0.6, 4), random) > random.uniform(1.2, 2.5),
                np.float32(np.nan),
                raw,
            )
        rgb = pair.rgb if random.random() < 0.85 else None
        given = DenoisingInput.of(
            raw, rgb, self.FILLS_HOLES, 1.0 if held_out else math.exp(random.normal(0, 0.2))
        )
        clean, noise = inverse_depth(pair.clean), given.noise
        target = (clean - given.inverse) / noise
        known = np.abs(target) < 2 * LARGEST_CORRECTION
        camera = pair.camera
        return {
            "features": given.features,
            "inverse": given.inverse[None],
            "deviation": noise[None],
            "picture": pair.rgb.mean(axis=2, dtype=np.float32)[None] / 255,
            "known": known[None],
            "flat": (known & ~depth_to_boundaries(pair.clean, 0.02))[None],
            "target": np.where(known, target, 0)[None],
            "given": np.where(known, given.inverse, 1)[None],
            "noise": np.where(known, noise, 0)[None],
            "lens": np.array([camera.fx, camera.fy, camera.cx, camera.cy], np.float32),
        }

    def _stages(self, batch: Batch) -> tuple[Correction, Tensor]:
        assert isinstance(self.network, Denoiser)
        return self.network.stages(batch["features"])


class DdrnetTask(_DenoisingTask):
    FILLS_HOLES = False

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        correction, detail = self._stages(batch)
        denoised = _apply(correction, batch)
        refined = denoised + upsample(detail, 2)
        error, flat = denoised - batch["target"], _flat_around(batch)
        true, normals = _normals(batch["target"], batch), _normals(refined, batch)
        saw_picture = batch["features"][:, -1].flatten(1).any(1)[:, None, None, None]
        return {
            "reconstruction": 0.3 * masked_mean(error.abs() + 0.1 * error.square(), batch["known"]),
            "normals": _normal_loss(normals, true, flat),
            "shading": 0.3
            * shading_loss(normals, true, batch["picture"][..., 1:-1, 1:-1], flat & saw_picture),
            "fidelity": masked_mean((refined - batch["target"]).abs(), batch["known"]),
        }


class LapdenTask(_DenoisingTask):
    FILLS_HOLES = True

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        correction, finer = self._stages(batch)
        target, known = batch["target"], batch["known"]
        coarse = _apply(correction, batch)
        result = coarse + upsample(finer, 2)
        error = (result - target) * known
        data = masked_mean(error.abs(), known)
        for factor, level in ((4, coarse), (2, result)):
            whole = functional.avg_pool2d(known.float(), factor) == 1
            data = data + 0.15 * masked_mean(
                functional.avg_pool2d(level - target, factor).abs(), whole
            )
        return {
            "data": data,
            "gradient": 0.3 * gradient_loss(error, known, (1,)),
            "normals": _normal_loss(
                _normals(result, batch), _normals(target, batch), _flat_around(batch)
            ),
            "structure": structure_loss(
                batch["given"] + batch["noise"] * result, batch["given"], known
            ),
        }


def _apply(correction: Correction, batch: Batch) -> Tensor:
    return apply_correction(correction, batch["inverse"], batch["deviation"])


def _normals(correction: Tensor, batch: Batch) -> Tensor:
    return normals_of(batch["given"] + batch["noise"] * correction, batch["lens"])


def _normal_loss(normals: Tensor, true: Tensor, mask: Tensor) -> Tensor:
    return 0.2 * masked_mean((normals - true).abs().sum(1, keepdim=True), mask)


def _flat_around(batch: Batch) -> Tensor:
    """Where a normal's four neighbours are known, and on no jump."""
    flat = batch["flat"]
    return (
        flat[..., 1:-1, 2:]
        & flat[..., 1:-1, :-2]
        & flat[..., 2:, 1:-1]
        & flat[..., :-2, 1:-1]
        & flat[..., 1:-1, 1:-1]
    )
