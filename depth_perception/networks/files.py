"""Networks to and from files: safetensors from training, or the INT8 ONNX that ships."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import onnx
import safetensors
import safetensors.torch
import torch
from google.protobuf.message import DecodeError
from torch import Tensor, nn

from depth_perception.errors import OutputError, WeightsError
from depth_perception.networks.migration import upgrade_tensors
from depth_perception.networks.quantisation import dequantise
from depth_perception.networks.registry import build_network
from depth_perception.utils.atomic import replacing
from depth_perception.weights.checksum import seal, verify
from depth_perception.weights.header import HEADER_KEY, read_header, write_header


def save_tensors(path: Path, tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> None:
    packed = {name: tensor.contiguous() for name, tensor in tensors.items()}
    with replacing(path) as scratch:
        try:
            safetensors.torch.save_file(packed, scratch, {HEADER_KEY: write_header(header)})
        except safetensors.SafetensorError as error:
            raise OutputError(f"{path}: cannot write: {error}") from error
        seal(scratch)


def load_header(path: Path) -> dict[str, Any]:
    """What a safetensors file says of itself."""
    with _reading(path), safetensors.safe_open(path, "pt") as file:
        return read_header((file.metadata() or {}).get(HEADER_KEY), path)


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    header = load_header(path)
    verify(path)
    with _reading(path):
        return upgrade_tensors(safetensors.torch.load_file(path)), header


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, safetensors.SafetensorError) as error:
        raise WeightsError(f"{path}: not a readable safetensors file: {error}") from error


def save_network(path: Path, network: nn.Module, description: Mapping[str, Any]) -> None:
    save_tensors(path, network.state_dict(), description)


def load_network(path: Path) -> tuple[nn.Module, dict[str, Any]]:
    """The float network in evaluation mode, and its description."""
    tensors, description = (
        _load_exported(path) if path.suffix.lower() == ".onnx" else load_tensors(path)
    )
    if "network" not in description:
        raise WeightsError(f"{path} is a checkpoint: finish training, and use model.safetensors")
    network = build_network(description)
    try:
        # An export leaves out what batch normalisation counts in training.
        needed = (name for name in network.state_dict() if not name.endswith("batches_tracked"))
        network.load_state_dict({name: tensors[name] for name in needed}, strict=False)
    except (KeyError, RuntimeError) as error:
        raise WeightsError(
            f"{path} does not hold a whole {description['network']} network"
        ) from error
    return network.eval(), description


def _load_exported(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        model = onnx.load(path, load_external_data=False)
    except (OSError, DecodeError) as error:
        raise WeightsError(f"{path}: not a readable ONNX file: {error}") from error
    verify(path)
    header = read_header(
        {entry.key: entry.value for entry in model.metadata_props}.get(HEADER_KEY), path
    )
    stored = {
        part.name: torch.tensor(onnx.numpy_helper.to_array(part))
        for part in model.graph.initializer
    }
    return upgrade_tensors(dequantise(stored)), header
