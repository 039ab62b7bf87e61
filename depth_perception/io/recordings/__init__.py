"""One reader for bags, videos, webcams, folders, photographs and NYU's `.mat`."""

from pathlib import Path

from depth_perception.config import SourceConfig
from depth_perception.errors import InputError, needs_extra
from depth_perception.io.recordings.bag_files import storage_files
from depth_perception.io.recordings.base import Entry, Recording, Sample
from depth_perception.io.recordings.folder import Folder
from depth_perception.io.recordings.video import Video
from depth_perception.utils.images import PICTURE_SUFFIXES

__all__ = ["Entry", "Recording", "Sample", "open_recording"]


def open_recording(
    source: str | Path, config: SourceConfig | None = None, usual_split: str = ""
) -> Recording:
    """Open a path, or a webcam by its number, as a context manager.

    `usual_split` applies to datasets that have one, where the config names no split.
    """
    config = config or SourceConfig()
    path = Path(source).expanduser()
    if not path.exists():
        if str(source).isdigit():
            return Video(path, config, webcam=int(str(source)))
        raise InputError(f"{path}: no such file or folder")
    if files := storage_files(path):
        with needs_extra("recordings"):
            from depth_perception.io.recordings.bag import open_bag

            return open_bag(path, files, config)
    if path.is_dir() or path.suffix.lower() in PICTURE_SUFFIXES:
        return Folder(path, config, usual_split)
    if path.suffix.lower() == ".mat":
        with needs_extra("recordings"):
            from depth_perception.io.recordings.nyu_mat import NyuMat

        return NyuMat(path, config, usual_split)
    return Video(path, config, webcam=str(path) if path.is_char_device() else None)
