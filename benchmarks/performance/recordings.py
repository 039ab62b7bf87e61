"""`run` and `eval` against the bare backend, and memory against a bag's length."""

import itertools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, command_cost, samples, side_by_side
from depth_perception import Frame, load_backend
from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.io.messages.standard import camera_info_message, header_message, image_message
from depth_perception.io.writers.bag import writing_bag

_SHORT, _LONG = 80, 800


def run(data: Path) -> Iterator[Figure]:
    frames = [sample.frame for _, sample in samples(data / "nyu", every=16)]
    mono, colour = (
        load_backend("mono"),
        itertools.cycle(Frame(frame.camera, frame.rgb) for frame in frames),
    )
    with tempfile.TemporaryDirectory() as scratch:
        bags = {
            count: _write_bag(Path(scratch, str(count)), frames, count) for count in (_SHORT, _LONG)
        }
        for command in ("run", "eval"):
            flags = ("--backend", "mono", "--out", Path(scratch, command), "--overwrite")
            command_cost(command, bags[_SHORT], *flags)
            (short_s, short_mb), (long_s, long_mb) = (
                command_cost(command, bag, *flags) for bag in bags.values()
            )
            bare_hz = (
                1000 / side_by_side({"mono": lambda: mono(next(colour)).depth}, rounds=10)["mono"]
            )
            yield Figure("bare mono", bare_hz, "Hz")
            yield Figure(
                f"{command} on {_LONG} frames, start-up included, against that",
                100 * _LONG / long_s / bare_hz,
                "%",
            )
            yield Figure(
                f"{command}, once started, against that",
                100 * (_LONG - _SHORT) / (long_s - short_s) / bare_hz,
                "%",
                at_least=85,
            )
            yield Figure(f"{command}: peak memory on {_SHORT} frames", short_mb, "MB", at_most=600)
            yield Figure(f"{command}: peak memory on {_LONG} frames", long_mb, "MB", at_most=600)


def _write_bag(path: Path, frames: list[Frame], count: int) -> Path:
    with writing_bag(path) as bag:
        for index, frame in zip(range(1, count + 1), itertools.cycle(frames)):
            header = header_message(stamp := index * 33_333_333, "optical")
            bag.add("/color/camera_info", camera_info_message(header, frame.camera), stamp)
            bag.add("/color/image_raw", image_message(header, frame.rgb), stamp)
            bag.add(
                "/depth/image_raw", image_message(header, metres_to_millimetres(frame.depth)), stamp
            )
    os.sync()
    return path
