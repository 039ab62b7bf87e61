"""Publish any recording as a ROS 2 camera: image, depth and their CameraInfo."""

import argparse
from dataclasses import dataclass

from depth_perception.cli.flags import add_flags, read_flags
from depth_perception.cli.notes import print_warnings
from depth_perception.config import PlayConfig, SourceConfig
from depth_perception.errors import needs_extra


@dataclass(frozen=True)
class _Config(SourceConfig, PlayConfig):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", help="A file, a folder, or a webcam's number.")
    add_flags(parser, _Config)


def run(arguments: argparse.Namespace) -> None:
    config = read_flags(arguments, _Config)
    with needs_extra("ros"):
        from depth_perception.ros.tools.player import play
    from depth_perception.io.recordings import open_recording

    with open_recording(arguments.input, config) as recording:
        count = play(recording, config)
    print_warnings(recording.notes)
    print(f"published {count} frames")
