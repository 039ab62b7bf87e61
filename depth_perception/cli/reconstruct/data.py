"""Render a folder of meshes as view triplets, to train and score the object methods on."""

import argparse
from pathlib import Path

from depth_perception.cli.flags import add_flags, read_flags
from depth_perception.reconstruction.config import BuilderConfig


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("meshes", type=Path, help="A folder of PLY, OBJ, STL, OFF or GLB files.")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="A new folder.")
    add_flags(parser, BuilderConfig)


def run(arguments: argparse.Namespace) -> None:
    config = read_flags(arguments, BuilderConfig)
    from depth_perception.reconstruction.three_views.builder import build_triplets

    print(
        f"saved {build_triplets(arguments.meshes, arguments.out, config)} triplets in {arguments.out}"
    )
