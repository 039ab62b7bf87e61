"""Run benchmarks by name, or all of them, and print each as a Markdown table."""

import argparse
import importlib
import os
import platform
import sys
from pathlib import Path

from benchmarks.figures import Figure

NAMES = (
    "accuracy",
    "trust",
    "speed",
    "live",
    "recordings",
    "completion",
    "solver",
    "denoising",
    "navigation",
    "objects",
    "family",
    "tuning",
    "scenes",
    "shapes",
    "sizes",
    "sizes_run",
    "sizes_live",
    "soak",
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"Any of {', '.join(NAMES)}.")
    parser.add_argument("--data", type=Path, required=True)
    arguments = parser.parse_args()
    names = [name for given in arguments.names for name in given.split(",")] or NAMES
    if set(names) - set(NAMES) or not arguments.data.is_dir():
        parser.error(f"choose from {', '.join(NAMES)}, with DATA set to the datasets' folder")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    missed: list[Figure] = []
    for name in names:
        print(f"\n## {name}\n\n| figure | measured | must | |\n|---|---|---|---|", flush=True)
        for figure in importlib.import_module(f"benchmarks.{name}").run(arguments.data):
            print(figure.row(), flush=True)
            missed += [figure] * (not figure.is_met)
    print(f"\n{len(missed)} missed" + "".join(f"\n- {figure.name}" for figure in missed))
    return 0


sys.exit(main())
