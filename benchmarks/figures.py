"""What the benchmarks share: a figure with its bar, fair timing, and the datasets."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from depth_perception.config import AnchorConfig, BackendConfig, PipelineConfig, SourceConfig
from depth_perception.evaluation.config import ScoringConfig
from depth_perception.evaluation.evaluate import evaluate
from depth_perception.io.recordings import Sample, open_recording
from depth_perception.ros.tools.children import cli_command


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )

    def row(self) -> str:
        bar = "".join(
            f"{sign} {limit:g}"
            for sign, limit in ((">=", self.at_least), ("<=", self.at_most))
            if limit is not None
        )
        verdict = bar and ("met" if self.is_met else "MISSED")
        value = f"{self.value:.0f}" if abs(self.value) >= 100 else f"{self.value:.3g}"
        return f"| {self.name} | {value} {self.unit} | {bar} | {verdict} |"


def side_by_side(
    jobs: Mapping[str, Callable[[], Any]],
    rounds: int = 5,
    seconds: float = 0.3,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Median milliseconds of each job. They take turns, so that a busy spell hits them all."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for job in jobs.values():
        job()
    for _ in range(rounds):
        for name, job in jobs.items():
            end = time.perf_counter() + seconds
            while time.perf_counter() < end:
                start = clock()
                job()
                times[name].append(1000 * (clock() - start))
    return {name: float(np.median(values)) for name, values in times.items()}


def samples(folder: Path, every: int = 1, **options: Any) -> Iterator[tuple[int, Sample]]:
    """A dataset's frames with their numbers; of NYU, the test split."""
    with open_recording(folder, SourceConfig(**options), usual_split="test") as recording:
        for index, entry in enumerate(recording.entries(with_depth=True)):
            if index % every == 0:
                yield index, entry.load()


def scores(
    folder: Path, backend: str, scoped: Mapping[str, object] | None = None, **scoring: Any
) -> dict[str, float]:
    """What `depth-perception eval` gives, with no anchor."""
    with open_recording(folder, usual_split="test") as recording:
        chosen, alone = BackendConfig(backend=backend), PipelineConfig(anchor=AnchorConfig(False))
        return evaluate(recording, chosen, ScoringConfig(**scoring), scoped, alone).summary()


def unshipped(*networks: str) -> dict[str, Path]:
    """The models of those networks that are in the folder `MODELS`."""
    paths = {name: Path(os.environ.get("MODELS", ""), name, "model.onnx") for name in networks}
    return {name: path for name, path in paths.items() if path.exists()}


def command_cost(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a command."""
    start, peak_kb = time.perf_counter(), 0
    with subprocess.Popen(
        cli_command(*arguments), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        # The kernel's figure at exit would include this process's own memory from before the exec.
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak_kb = next(
                (int(line.split()[1]) for line in lines if line.startswith("VmHWM")), peak_kb
            )
            time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"depth-perception {arguments[0]} failed")
    return time.perf_counter() - start, peak_kb / 1000
