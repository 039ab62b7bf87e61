"""What every kind of recording gives."""

import abc
import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from depth_perception.config import SourceConfig
from depth_perception.errors import InputError, TransformError
from depth_perception.frame import Frame
from depth_perception.io.recordings.motion import Motion
from depth_perception.utils.arrays import Floats, Mask

DEFAULT_RATE = 30.0


@dataclass(frozen=True)
class Sample:
    """A frame, and where the recording has them, a reference better than its own depth and a mask."""

    frame: Frame
    reference: Floats | None = None
    mask: Mask | None = None


@dataclass(frozen=True)
class Entry:
    """A frame that is not decoded yet, so that decoding can run on any thread.

    `name` is unique, and safe as a file name. `load` raises InputError if this one frame is bad.
    """

    name: str
    load: Callable[[], Sample]

    def frame(self) -> Frame:
        return self.load().frame


class Recording(abc.ABC):
    has_depth = False
    has_pair = False
    """Whether it is a stereo camera's."""
    prefers_pair = False
    """Whether the pair is its input even if it has depth too, which is then only a reference."""
    has_poses = False
    """Whether frames come with their own."""
    is_sequence = True
    """Whether the frames follow one another in time."""
    is_endless = False
    rate = DEFAULT_RATE
    length: int | None = None
    """Frames, where that is known beforehand."""
    clock_offset_ns = 0
    """What was added to the recording's own times to make its stamps."""

    def __init__(self, path: Path, config: SourceConfig) -> None:
        self.path, self.config = path, config
        self.notes: list[str] = []
        """What the user should know of this recording's condition."""
        self._resources = contextlib.ExitStack()

    @abc.abstractmethod
    def entries(self, with_depth: bool, depth_leads: bool = False) -> Iterator[Entry]:
        """Frames in order. With `depth_leads`, one for each depth image and not each colour image."""

    def pair_entries(self, with_depth: bool) -> Iterator[Entry]:
        """Frames in order, each a rectified stereo pair."""
        raise InputError(
            f"{self.path} has no right images: stereo needs a bag with a left and a right topic, "
            "or a folder with right/; for one camera use mono"
        )

    def transform(self, target: str, source: str, stamp_ns: int) -> Floats:
        """The (4, 4) target_from_source at a moment."""
        raise TransformError(f"{self.path} holds no TF from {source} to {target}")

    def fixed_frame(self, frame_id: str) -> str | None:
        """The frame of TF in which the camera moves, if there is one."""
        return None

    def odometry_link(self) -> tuple[str, str] | None:
        """The fixed frame and the base frame of the robot's odometry, if it has any."""
        return None

    def frame_names(self) -> list[str] | None:
        """Where they are known beforehand."""
        return None

    def static_transforms(self) -> list[Motion]:
        """What was recorded on /tf_static."""
        return []

    def motion(self) -> Iterator[Motion]:
        """Its moving transforms and its odometry, roughly in the order of time."""
        return iter(())

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def note_once(self, subject: str, cause: object) -> None:
        """For what may happen to every frame, each time with other figures."""
        if not any(note.startswith(subject) for note in self.notes):
            self.notes.append(f"{subject}; the first: {cause}")

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()


def natural_order(path: Path) -> list[Any]:
    """A sort key that puts frame2 before frame10, and 5.25 before 5.5."""
    if re.fullmatch(r"\d+\.\d+", path.stem):
        return ["", float(path.stem), path.suffix]
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
