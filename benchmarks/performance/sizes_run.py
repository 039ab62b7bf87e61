"""Every backend and kind of file at each image size, through `run` on one core and on two."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.figures import Figure, command_cost, side_by_side
from benchmarks.performance.size_grid import (
    Options,
    Size,
    by_size,
    every_backend,
    sized_folders,
    sized_frames,
)
from depth_perception.cli.run import KINDS
from depth_perception.ros.tools.children import cli_command

_FRAMES, _HUB_FRAMES = 40, 10


def run(data: Path) -> Iterator[Figure]:
    help_s = side_by_side({"": lambda: subprocess.check_output(cli_command("--help"))})[""] / 1000
    yield Figure("--help", help_s, "s", at_most=0.3)
    with sized_folders(sized_frames(data), _FRAMES) as folders, every_backend() as backends:
        for cores in (1, 2):
            with _on_cores(cores):
                for name, options in backends.items():
                    yield by_size(f"{name}, cores {cores}", _times(folders, name, options))
                for kind in KINDS:
                    times = _times(folders, "passthrough", {}, "--save", f"depth,{kind}")
                    yield by_size(f"passthrough --save depth,{kind}, cores {cores}", times)


def _times(
    folders: Mapping[Size, Path], name: str, options: Options, *flags: str
) -> dict[Size, float]:
    """Milliseconds from one depth file to the next, but for the start, and the burst at the end."""
    settings = [f"--set={key}={value}" for key, value in options.items()]
    settings += [f"--backend={name}", f"--max-frames={_HUB_FRAMES if name == 'hub' else _FRAMES}"]
    times = {}
    for size, folder in folders.items():
        command_cost("run", folder, "--out", out := folder.with_name("out"), *settings, *flags)
        moments = sorted(file.stat().st_mtime for file in (out / "depth").iterdir())
        moments = moments[len(moments) // 4 : -3]
        times[size] = 1000 * (moments[-1] - moments[0]) / (len(moments) - 1)
        shutil.rmtree(out)
    return times


@contextlib.contextmanager
def _on_cores(count: int) -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
