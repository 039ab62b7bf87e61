"""A trained network to the file that backends run: ONNX or OpenVINO's IR, in INT8 or float."""

import itertools
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from depth_perception.config import RuntimeConfig
from depth_perception.errors import TrainingError
from depth_perception.inference.model import Resources
from depth_perception.inference.runtimes import open_model
from depth_perception.networks.colour import ColourNetwork
from depth_perception.networks.files import load_network
from depth_perception.networks.quantisation import quantise
from depth_perception.training.config import TrainConfig
from depth_perception.training.tasks.registry import create_task
from depth_perception.utils.arrays import Array
from depth_perception.utils.atomic import write_file
from depth_perception.utils.claims import Claim
from depth_perception.weights.checksum import seal
from depth_perception.weights.header import HEADER_KEY, write_header

_CHECKED_SAMPLES = 8
LARGEST_DISAGREEMENT = {"int8": 0.25, "float": 0.01}
# An output that hardly varies is held to its absolute error.
_LEAST_SPREAD = 0.25


def export(
    model: Path, data: Sequence[Path], out: Path, precision: str = "int8", overwrite: bool = False
) -> dict[str, float]:
    """Write `out`; return each output's RMS difference from torch, over that output's spread."""
    with Claim([model], overwrite) as claim:
        weights = claim.file(out.with_suffix(".bin")) if out.suffix == ".xml" else None
        disagreement = _export(model, data, draft := claim.file(out), precision)
        if weights:
            draft.with_suffix(".bin").rename(weights)
    return disagreement


def _export(model: Path, data: Sequence[Path], out: Path, precision: str) -> dict[str, float]:
    network, description = load_network(model)
    if precision == "float" and not data and isinstance(network, ColourNetwork):
        samples = [network.example_inputs()]
    else:
        task = create_task(
            data,
            TrainConfig(network=description["network"], rendered_share=0.0),
            description["shape"],
        )
        count = None if precision == "int8" else _CHECKED_SAMPLES
        samples = list(itertools.islice(task.calibration_inputs(), count))
    # In order of size, since each change of size compiles anew.
    checked = sorted(
        samples[:_CHECKED_SAMPLES], key=lambda each: [part.shape for part in each.values()]
    )
    expected = [_run_torch(network, sample) for sample in checked]
    _give_biases(network)
    exported = quantise(network, samples) if precision == "int8" else network
    graph = _to_onnx(exported, samples[0], list(expected[0]))
    graph.metadata_props.add(
        key=HEADER_KEY, value=write_header({**description, "precision": precision})
    )
    write_file(out.with_suffix(".onnx"), graph.SerializeToString())
    if out.suffix == ".xml":
        from depth_perception.inference.openvino_model import openvino, save_ir

        save_ir(openvino.Core().read_model(out.with_suffix(".onnx")), out)
    seal(out)

    config = RuntimeConfig(device="cpu")
    runner = open_model(out, config, Resources(keep_compiled=False))
    found = [runner(**sample) for sample in checked]
    disagreement = {name: _disagreement(found, expected, name) for name in expected[0]}
    for name, share in disagreement.items():
        if not share < LARGEST_DISAGREEMENT[precision]:
            raise TrainingError(
                f"exporting changes {name} by {share:.0%} of its spread, so {out} was not written: "
                "export with --data like the training data, or with --precision float"
            )
    return disagreement


def _give_biases(network: torch.nn.Module) -> None:
    """For a 3D convolution that has none, the exporter makes one of the wrong shape."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv3d) and layer.bias is None:
            layer.bias = torch.nn.Parameter(torch.zeros(layer.out_channels))


def _disagreement(
    found: list[dict[str, Array]], expected: list[dict[str, Array]], name: str
) -> float:
    ours, theirs = (
        np.concatenate([each[name].ravel() for each in side]) for side in (found, expected)
    )
    return float(np.sqrt(np.mean((ours - theirs) ** 2)) / max(theirs.std(), _LEAST_SPREAD))


def _run_torch(network: torch.nn.Module, sample: Mapping[str, Array]) -> dict[str, Array]:
    with torch.no_grad():
        output = network(**{name: torch.from_numpy(value) for name, value in sample.items()})
    return {name: tensor.numpy() for name, tensor in output._asdict().items()}


def _to_onnx(
    network: torch.nn.Module, sample: Mapping[str, Array], names: list[str]
) -> onnx.ModelProto:
    """With free height and width, and unoptimised, so that tensors keep their names."""
    free: dict[str, dict[int, Any]] = {
        name: dict.fromkeys((2, 3), torch.export.Dim.DYNAMIC) for name in sample
    }
    if isinstance(network, ColourNetwork):
        # Told that sides are whole patches, the exporter is many times as fast.
        rays = {2: torch.export.Dim("rows", min=2), 3: torch.export.Dim("columns", min=2)}
        free = {"image": {axis: network.patch * rays[axis] for axis in rays}, "rays": rays}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        traced = torch.export.export(
            network,
            args=(),
            kwargs={name: torch.from_numpy(value) for name, value in sample.items()},
            dynamic_shapes=None if getattr(network, "has_fixed_size", False) else free,
            prefer_deferred_runtime_asserts_over_guards=True,
        )
        program = torch.onnx.export(
            traced, output_names=names, opset_version=18, optimize=False, verbose=False
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, and with them this machine's paths.
    parts = (graph.node, graph.input, graph.output, graph.value_info, graph.initializer)
    for part in itertools.chain([graph], *parts):
        part.ClearField("metadata_props")
    return model
