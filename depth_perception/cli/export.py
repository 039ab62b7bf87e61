"""Turn a trained model into ONNX or OpenVINO's format, and check that it agrees with torch."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from depth_perception.cli.flags import add_data_flag, add_file_flags
from depth_perception.errors import OutputError, needs_extra
from depth_perception.weights import named_or_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="model.safetensors from train, or a shipped model's name.")
    add_data_flag(parser)
    add_file_flags(parser, "NAME.onnx, or NAME.xml for OpenVINO.")
    parser.add_argument(
        "--precision",
        choices=("int8", "float"),
        default="int8",
        help="int8, the default, is for CPUs and needs --data; float is for TensorRT.",
    )


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out
    if out.suffix not in (".onnx", ".xml"):
        raise OutputError(f"{out}: the name must end in .onnx or .xml")
    model = named_or_file(arguments.model)
    export_and_report(model, arguments.data, out, arguments.precision, arguments.overwrite)


def export_and_report(
    model: Path, data: Sequence[Path], out: Path, precision: str, overwrite: bool = False
) -> None:
    with needs_extra("train"):
        from depth_perception.training.export import LARGEST_DISAGREEMENT, export

        disagreement = export(model, data, out, precision, overwrite)
    listed = ", ".join(f"{name} {share:.1%}" for name, share in disagreement.items())
    print(
        f"difference from torch, within the {LARGEST_DISAGREEMENT[precision]:.0%} allowed: {listed}"
    )
    print(f"saved {out}; give it as weights")
