"""Render random scenes into OUT/indoors and OUT/outdoors. Run it again to resume or extend it."""

import argparse
from pathlib import Path

from depth_perception.cli.flags import add_flags, read_flags
from depth_perception.config import SourceConfig
from depth_perception.errors import InputError
from depth_perception.rendering.config import RenderConfig


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--assets",
        type=Path,
        metavar="DIR",
        help="A folder from `render assets`. Without it, simple shapes stand in for furniture.",
    )
    parser.add_argument(
        "--photos",
        type=Path,
        metavar="DIR",
        help="Photographs for pictures, packets and windows; only those in train.txt, if it has one.",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="A new folder, or a run to resume."
    )
    add_flags(parser, RenderConfig)


def run(arguments: argparse.Namespace) -> None:
    config = read_flags(arguments, RenderConfig)
    from depth_perception.io.recordings.folder import Folder
    from depth_perception.rendering.dataset import render_dataset

    photos = []
    if arguments.photos:
        if not arguments.photos.is_dir():
            raise InputError(f"{arguments.photos}: no such folder")
        photos = [item.colour for item in Folder(arguments.photos, SourceConfig(), "train").items]
    for folder, count in sorted(
        render_dataset(arguments.out, arguments.assets, photos, config).items()
    ):
        print(f"{arguments.out / folder} has {count} pictures")
