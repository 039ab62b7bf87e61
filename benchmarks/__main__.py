"""Run benchmarks by name, or all of them, and print each as a Markdown table."""

import argparse
import importlib
import os
import platform
import re
import sys
from pathlib import Path

from benchmarks.figures import Figure

_MODULES = (
    *("depth.accuracy", "depth.trust", "depth.odometry", "performance.speed", "performance.live"),
    *(
        "performance.avx2",
        "performance.recordings",
        "depth.completion",
        "depth.stereo",
        "depth.solver",
        "depth.denoising",
    ),
    *("driving.blocked_corridors", "driving.stereo_robot", "driving.closed_loop"),
    *("navigation", "objects", "depth.family", "depth.tuning", "scenes", "shapes"),
    *("performance.sizes", "performance.sizes_run", "performance.sizes_live", "performance.soak"),
)
NAMES = {module.rpartition(".")[2]: f"benchmarks.{module}" for module in _MODULES}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"Any of {', '.join(NAMES)}.")
    parser.add_argument("--data", type=Path, required=True)
    arguments = parser.parse_args()
    names = [name for given in arguments.names for name in given.split(",")] or list(NAMES)
    if set(names) - set(NAMES) or not arguments.data.is_dir():
        parser.error(f"choose from {', '.join(NAMES)}, with DATA set to the datasets' folder")
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA", "nothing")
    print(
        f"{_processor()}, {os.cpu_count()} cores, capped to {cap}, Python {platform.python_version()}"
    )
    missed: list[Figure] = []
    for name in names:
        print(f"\n## {name}\n\n| figure | measured | must | |\n|---|---|---|---|", flush=True)
        for figure in importlib.import_module(NAMES[name]).run(arguments.data):
            print(figure.row(), flush=True)
            missed += [figure] * (not figure.is_met)
    print(f"\n{len(missed)} missed" + "".join(f"\n- {figure.name}" for figure in missed))
    return 0


def _processor() -> str:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return named[1] if named else platform.machine()


sys.exit(main())
