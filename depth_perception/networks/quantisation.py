"""INT8 layers whose ONNX form keeps torch's parameter names, so that torch can load it back.

Weights are symmetric per output channel; inputs are unsigned with one range a layer. A linear
layer first moves its inputs' outlier channels into its weights (SmoothQuant).
"""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_perception.utils.arrays import Array

_Layer = nn.Linear | nn.Conv2d | nn.Conv3d
_SMOOTHING_STRENGTH = 0.5
_HEADROOM = 1.5


class QuantisedLayer(nn.Module):
    """Stands for a Linear or a convolution in an ONNX export; it computes nothing in torch itself."""

    weight_int8: Tensor
    columns_int8: Tensor
    weight_scale: Tensor
    input_scale: Tensor
    input_zero: Tensor
    smoothing: Tensor | None

    def __init__(self, layer: _Layer, lows: Tensor, highs: Tensor, float_inputs: bool) -> None:
        """`lows` and `highs` are samples x channels: the extremes that the layer's input took."""
        super().__init__()
        weight, smoothing = layer.weight.detach(), None
        self._convolution: dict[str, Any] | None = None
        if isinstance(layer, nn.Linear):
            reach = torch.maximum(-lows, highs).mean(0).clamp(min=1e-4)
            pull = weight.abs().amax(0).clamp(min=1e-4)
            smoothing = pull ** (1 - _SMOOTHING_STRENGTH) / reach**_SMOOTHING_STRENGTH
            weight, lows, highs = weight / smoothing, lows * smoothing, highs * smoothing
        else:
            names = ("stride", "padding", "dilation", "groups")
            self._convolution = {name: getattr(layer, name) for name in names}
        low = -_reach(-lows.amin(1)).clamp(min=0)
        high = _reach(highs.amax(1)).clamp(min=1e-6)
        weight_scale = _weight_step(weight, float_inputs).clamp(min=1e-12)
        self.bias, self._float_inputs = layer.bias, float_inputs
        self.register_buffer("smoothing", smoothing)
        self.register_buffer("input_scale", (high - low) / 255)
        self.register_buffer("input_zero", (-low / self.input_scale).round().to(torch.uint8))
        self.register_buffer("weight_scale", weight_scale)
        steps = (weight / _per_output(weight_scale, weight)).round().to(torch.int8)
        if self._convolution is None:
            # ONNX Runtime finds its integer kernel only if no transposition stands in the way.
            self.register_buffer("columns_int8", steps.T.contiguous())
        else:
            self.register_buffer("weight_int8", steps)

    def forward(self, inputs: Tensor) -> Tensor:
        if self.smoothing is not None:
            inputs = inputs * self.smoothing
        if not self._float_inputs:
            grid = (self.input_scale, self.input_zero)
            counts = _onnx("QuantizeLinear", inputs, *grid, dtype=torch.uint8)
            inputs = _onnx("DequantizeLinear", counts, *grid)
        if self._convolution is None:
            columns = _onnx("DequantizeLinear", self.columns_int8, self.weight_scale, axis=1)
            return inputs @ columns if self.bias is None else inputs @ columns + self.bias
        weight = _onnx("DequantizeLinear", self.weight_int8, self.weight_scale, axis=0)
        convolve = functional.conv2d if weight.ndim == 4 else functional.conv3d
        return convolve(inputs, weight, self.bias, **self._convolution)


def quantise(network: nn.Module, samples: Iterable[Mapping[str, Array]]) -> nn.Module:
    """A copy for export, with ranges from `samples`.

    The network's `float_layers` stay as they are; with `keeps_float_inputs` only weights are rounded.
    """
    network = copy.deepcopy(network).eval()
    layers = {
        name: layer
        for name, layer in network.named_modules()
        if isinstance(layer, _Layer) and name not in getattr(network, "float_layers", ())
    }
    extremes: dict[nn.Module, list[tuple[Tensor, Tensor]]] = {
        layer: [] for layer in layers.values()
    }

    def record(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        channels_last = inputs[0] if isinstance(layer, nn.Linear) else inputs[0].movedim(1, -1)
        rows = channels_last.flatten(0, -2)
        extremes[layer].append((rows.amin(0), rows.amax(0)))

    for layer in layers.values():
        layer.register_forward_pre_hook(record)
    with torch.no_grad():
        for sample in samples:
            network(**{name: torch.from_numpy(value) for name, value in sample.items()})
    for name, layer in layers.items():
        lows, highs = (torch.stack(side) for side in zip(*extremes[layer], strict=True))
        network.set_submodule(
            name, QuantisedLayer(layer, lows, highs, getattr(network, "keeps_float_inputs", False))
        )
    return network


def dequantise(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Add a float `weight` for each quantised layer among an export's tensors."""
    state = dict(tensors)
    for key, stored in tensors.items():
        layer, _, kind = key.rpartition(".")
        if kind in ("weight_int8", "columns_int8"):
            steps = stored.T if kind == "columns_int8" else stored
            weight = steps * _per_output(tensors[f"{layer}.weight_scale"], steps)
            state[f"{layer}.weight"] = weight * tensors.get(f"{layer}.smoothing", 1.0)
    return state


def _reach(peaks: Tensor) -> Tensor:
    """How far a range must go, from each sample's peak. Only a freak sample is clipped.

    Unusual images have the highest peaks, and the check for outdoor scenes must see them as they are.
    """
    return torch.minimum(peaks.max(), _HEADROOM * peaks.quantile(0.8))


def _weight_step(weight: Tensor, float_inputs: bool) -> Tensor:
    """For each output channel, the finest step that gives the same sums on every processor.

    A CPU without VNNI adds the products of two neighbouring inputs, each up to 255, in 16 bits. That
    saturates unless their weights come to 128 or less.
    """
    if weight.ndim > 2 or float_inputs:
        # Which of a convolution's inputs are neighbours depends on the runtime.
        return weight.flatten(1).abs().amax(1) / (127 if float_inputs else 63)
    pairs = functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2))
    return torch.maximum(pairs.relu().sum(2), (-pairs).relu().sum(2)).amax(1) / 127


def _per_output(scale: Tensor, weight: Tensor) -> Tensor:
    return scale.reshape(-1, *[1] * (weight.ndim - 1))


def _onnx(
    operator: str, *inputs: Tensor, dtype: torch.dtype = torch.float32, **attributes: Any
) -> Tensor:
    return torch.onnx.ops.symbolic(
        f"::{operator}", inputs, attributes, dtype=dtype, shape=inputs[0].shape
    )
