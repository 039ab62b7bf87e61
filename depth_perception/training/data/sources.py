"""The datasets of a run: what is held out of each, and how often each is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depth_perception.config import SourceConfig
from depth_perception.errors import ConfigError, InputError
from depth_perception.io.recordings.folder import Folder
from depth_perception.io.recordings.layouts import find_items
from depth_perception.rendering.mesh_files import find_meshes

FrameRef = tuple[Folder, int]

_HELD_OUT_EVERY = 6
_FRAMES_FROM_A_HELD_OUT_FOLDER = 8


@dataclass(frozen=True)
class Source:
    """One `--data`: a folder of frames, or a folder of such folders."""

    name: str
    training: list[list[FrameRef]]
    """By folder."""
    validation: list[FrameRef]

    @classmethod
    def read(cls, root: Path, validation_share: float) -> "Source":
        """Of many folders, whole ones are held out, which tests on cameras never seen."""
        frames = _frames(root)
        if not validation_share:
            return cls(root.resolve().name, frames, [])
        if len(frames) >= _HELD_OUT_EVERY:
            held = frames[_HELD_OUT_EVERY // 2 :: _HELD_OUT_EVERY]
            training = [each for each in frames if each not in held]
            few = _FRAMES_FROM_A_HELD_OUT_FOLDER
            validation = [frame for each in held for frame in each[:: -(-len(each) // few)]]
            return cls(root.resolve().name, training, validation)
        training, validation = [], []
        for each in frames:
            indices = held_out_blocks(len(each), validation_share)
            validation += [frame for frame in each if frame[1] in indices]
            training.append([frame for frame in each if frame[1] not in indices])
        if not any(training):
            raise InputError(f"{root}: training needs at least two frames")
        return cls(root.resolve().name, training, validation)

    @classmethod
    def held_out(cls, root: Path) -> "Source":
        if not (frames := _frames(root)):
            raise InputError(f"{root}: no pictures here or in rgb/")
        return cls(root.resolve().name, [], [frame for each in frames for frame in each])

    @property
    def is_exact(self) -> bool:
        """Whether its depth is rendered, and so has true edges."""
        frames = self.validation or self.training[0]
        return frames[0][0].has_exact_depth

    @property
    def weights(self) -> list[float]:
        """Frames of one folder are alike, so it counts as the root of their number."""
        return [len(frames) ** 0.5 for frames in self.training]

    def draw(self, random: np.random.Generator) -> FrameRef:
        frames = self.training[_choose(self.weights, random)]
        return frames[random.integers(len(frames))]


class Sources:
    """Every `--data` of a run. A folder of meshes among them furnishes rendered rooms."""

    def __init__(self, roots: Sequence[Path], validation_share: float, shares: str = "") -> None:
        furniture = {root: find_meshes(root) for root in roots if not _datasets(root)}
        for root in (root for root, meshes in furniture.items() if not meshes):
            raise InputError(f"{root}: no pictures here or in rgb/, and no meshes")
        self.meshes = [mesh for meshes in furniture.values() for mesh in meshes]
        self.each = [Source.read(root, validation_share) for root in roots if root not in furniture]
        self._shares = [sum(source.weights) for source in self.each]
        if shares:
            self._shares = _read_shares(shares, len(self.each))

    def draw(self, random: np.random.Generator) -> FrameRef:
        return self.each[_choose(self._shares, random)].draw(random)


def held_out_blocks(count: int, share: float) -> set[int]:
    """Indices for validation. Neighbours show the same room, so whole runs are held out."""
    held_count = max(round(count * share), 1)
    blocks = max(held_count // 8, 1)
    starts = (
        round((block + 0.5) * count / blocks - held_count / blocks / 2) for block in range(blocks)
    )
    return {start + offset for start in starts for offset in range(held_count // blocks)}


def folders_of_frames(root: Path) -> list[Folder]:
    """The folder itself, or those in it."""
    return [Folder(path, SourceConfig(), usual_split="train") for path in _datasets(root)]


def _frames(root: Path) -> list[list[FrameRef]]:
    folders = folders_of_frames(root)
    return [[(folder, index) for index in range(len(folder.items))] for folder in folders]


def _datasets(root: Path) -> list[Path]:
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    if find_items(root):
        return [root]
    return [path for path in sorted(root.glob("[!.]*")) if path.is_dir() and find_items(path)]


def _read_shares(text: str, count: int) -> list[float]:
    try:
        shares = [float(word) for word in text.split(",")]
    except ValueError:
        shares = []
    if len(shares) != count or not (min(shares) >= 0 and 0 < sum(shares) < np.inf):
        raise ConfigError(
            f"shares is {text!r}: give {count} numbers, one for each --data of frames"
        )
    return shares


def _choose(weights: Sequence[float], random: np.random.Generator) -> int:
    return int(random.choice(len(weights), p=np.divide(weights, sum(weights))))
