"""Save training frames from a bag, a RealSense or live topics, without blur or repeats."""

import argparse
import contextlib
import dataclasses
import itertools
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING

from depth_perception.cli.flags import add_flags, read_flags
from depth_perception.cli.notes import print_warnings
from depth_perception.config import (
    CaptureConfig,
    NodeConfig,
    RealSenseConfig,
    SourceConfig,
)
from depth_perception.errors import InputError, needs_extra
from depth_perception.utils.claims import new_folder
from depth_perception.utils.options import part_of

if TYPE_CHECKING:
    from depth_perception.frame import Frame

_Loads = Generator[Callable[[], "Frame"], None, None]


@dataclasses.dataclass(frozen=True)
class _Config(SourceConfig, CaptureConfig):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("input", nargs="?", help="A bag or folder that holds colour and depth.")
    source.add_argument(
        "--realsense",
        nargs="?",
        const="",
        metavar="SERIAL",
        help="A RealSense camera, until Ctrl-C.",
    )
    source.add_argument(
        "--live",
        action="store_true",
        help="--image-topic and --depth-topic (default: image and depth), until Ctrl-C.",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="A new folder.")
    add_flags(parser, _Config)


def run(arguments: argparse.Namespace) -> None:
    config = read_flags(arguments, _Config)
    with needs_extra("recordings"):
        from tqdm import tqdm

        from depth_perception.io.writers.capture import FrameKeeper

    capture = FrameKeeper(arguments.out, config)
    loads = _recorded(arguments.input, config) if arguments.input else _live(arguments, config)
    # Ctrl-C is how a camera's capture ends.
    with (
        new_folder(arguments.out),
        contextlib.closing(loads),
        contextlib.suppress(KeyboardInterrupt),
    ):
        bar = tqdm(itertools.islice(loads, config.max_frames or None), unit="frame", delay=2)
        for load in bar:
            capture.offer(load)
            bar.set_postfix(kept=capture.kept, refresh=False)
    dropped = ", ".join(f"{count} {why}" for why, count in capture.dropped.most_common()) or "none"
    dropped += capture.first_error and f"; the first unreadable one: {capture.first_error}"
    if not capture.kept:
        raise InputError(f"no frame was kept (dropped: {dropped})")
    print(f"kept {capture.kept} frames in {arguments.out}; dropped: {dropped}")


def _recorded(source: str, config: SourceConfig) -> _Loads:
    from depth_perception.io.recordings import open_recording

    with open_recording(source, config) as recording:
        if not recording.has_depth:
            raise InputError(f"{recording.path} has no depth to train on")
        for entry in recording.entries(with_depth=True, depth_leads=True):
            yield entry.frame
    print_warnings(recording.notes)


def _live(arguments: argparse.Namespace, config: SourceConfig) -> _Loads:
    if arguments.realsense is not None:
        from depth_perception.io import realsense

        settings = RealSenseConfig(serial=arguments.realsense)
        yield from realsense.stream(realsense.find_device(settings), settings, time.time_ns)
        return
    with needs_extra("ros"):
        from depth_perception.ros.tools.live_frames import live_frames

    topics = {
        "image_topic": config.image_topic or "image",
        "depth_topic": config.depth_topic or "depth",
        "camera_info_topic": config.camera_info_topic,
    }
    yield from live_frames(part_of(config, NodeConfig), topics)
