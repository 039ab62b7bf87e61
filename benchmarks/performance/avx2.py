"""`speed` and `live` again, as on a processor that has nothing newer than AVX2."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure

CAPS = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    # The peer's products and other kernels in PyTorch do not go through oneDNN.
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}


def run(data: Path) -> Iterator[Figure]:
    """The libraries read their caps as they load, so a new process measures, and prints its own tables."""
    command = [sys.executable, "-m", "benchmarks", "--data", str(data), "speed", "live"]
    subprocess.run(command, env=os.environ | CAPS, check=True)
    yield from ()
