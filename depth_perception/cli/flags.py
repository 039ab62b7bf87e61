"""Command-line flags that several commands share, most of them made from typed options."""

import argparse
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from depth_perception.utils.claims import Claim
from depth_perception.utils.options import Options, build, describe
from depth_perception.utils.urls import local_path


def add_flags(parser: argparse.ArgumentParser, group: Any) -> None:
    """`cloud.max_range` becomes `--cloud-max-range`."""
    for spec in describe(group):
        flag = _flag(spec.name)
        default = f" Default: {spec.default}." if spec.default else ""
        form: dict[str, Any] = {
            "metavar": "|".join(filter(None, spec.choices))
            or spec.name.rpartition(".")[2].strip("_").upper()
        }
        if isinstance(spec.default, bool):
            form = {"action": argparse.BooleanOptionalAction}
        text = (spec.description + default).replace("%", "%%")
        parser.add_argument(flag, dest=spec.name, default=argparse.SUPPRESS, help=text, **form)


def read_flags(arguments: argparse.Namespace, group: type[Options]) -> Options:
    given = vars(arguments)
    return build(
        group, {spec.name: given[spec.name] for spec in describe(group) if spec.name in given}
    )


def flags_named_in(text: str, parser: argparse.ArgumentParser) -> str:
    """Messages name settings as the node and Python do. This is their spelling here, to be appended."""
    names = re.findall(r"(?<![\w/-])[a-z]+(?:[_.][a-z]+)+(?![\w/])|(?<=\()[a-z]+(?=\))", text)
    known = re.findall(r"--[\w-]+", parser.format_usage())
    flags = [
        flag for flag in dict.fromkeys(map(_flag, names)) if flag in known and flag not in text
    ]
    return f" (here: {', '.join(flags)})" if flags else ""


def add_out_flags(parser: argparse.ArgumentParser, required: bool) -> None:
    parser.add_argument(
        "--out", type=Path, required=required, metavar="DIR", help="Where files go."
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace files that exist.")


def add_file_flags(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=text)
    parser.add_argument("--overwrite", action="store_true", help="Replace an existing file.")


def claim_outputs(arguments: argparse.Namespace, inputs: Iterable[Path] = ()) -> Claim:
    """A claim that spares `inputs`, and every file that an argument other than --out names."""
    given = [value for name, value in vars(arguments).items() if name != "out"]
    values = [each for value in given for each in (value if isinstance(value, list) else [value])]
    texts = [str(each[1] if isinstance(each, tuple) else each) for each in values]
    # As in mono=tuned.onnx and rig.yaml#cam1.
    parts = [part for text in texts for part in (text, *re.split("[=#]", text))]
    named = filter(os.path.isfile, map(local_path, parts))
    return Claim([*inputs, *map(Path, named)], arguments.overwrite)


def add_backend_option_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        type=lambda text: text.partition("=")[::2],
        action="append",
        default=[],
        metavar="STAGE.OPTION=VALUE",
        help="An option of one backend, such as mono.weights=tuned.onnx. May be repeated.",
    )


def add_data_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="Training data: a folder with rgb/, depth/ and camera.json. May be repeated.",
    )


def _flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-").replace(".", "-")
