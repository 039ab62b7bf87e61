"""What the default fine-tuning gains on a new camera. The model is thrown away."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.figures import Figure, command_cost, scores

_TRAINED, _SCORED = 20, 8


def run(data: Path) -> Iterator[Figure]:
    source = data / "hololens"
    names = sorted(path.stem for path in (source / "rgb").iterdir())
    with tempfile.TemporaryDirectory() as scratch:
        first = _subset(source, names[:_TRAINED], Path(scratch, "first"))
        last = _subset(source, names[-_SCORED:], Path(scratch, "last"))
        seconds, megabytes = command_cost(
            "train", "--from", "mono", "--data", first, "--out", scratch
        )
        before, after = (
            scores(last, "mono", options, detail_frames=1)["abs_rel"]
            for options in ({}, {"weights": Path(scratch, "model.onnx")})
        )
    yield Figure("training, calibrating and exporting", seconds / 60, "min")
    yield Figure("peak memory", megabytes, "MB", at_most=8000)
    yield Figure("AbsRel before", before)
    yield Figure("AbsRel after", after)
    yield Figure("that is lower by", 100 * (1 - after / before), "%", at_least=20)


def _subset(source: Path, names: Sequence[str], folder: Path) -> Path:
    for kind, suffix in (("rgb", "jpg"), ("depth", "png")):
        (folder / kind).mkdir(parents=True)
        for name in names:
            shutil.copy(source / kind / f"{name}.{suffix}", folder / kind)
    shutil.copy(source / "camera.json", folder)
    return folder
