"""Build the assets folder from public furniture libraries and textures on this disk."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", type=Path, nargs="+", help="Folders to search; docs/rendering.md lists what for."
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="A new folder.")


def run(arguments: argparse.Namespace) -> None:
    from depth_perception.rendering.assets.building.builder import build_assets

    assets, left_out = build_assets(arguments.sources, arguments.out)
    for reason in left_out:
        print(f"left out {reason}", file=sys.stderr)
    print(
        f"saved {len(assets.models)} models and {len(assets.textures)} textures in {arguments.out}"
    )
