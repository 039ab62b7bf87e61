"""The files that a recording is read from, which no output may replace."""

from pathlib import Path

from depth_perception.io.recordings import Recording
from depth_perception.io.recordings.bag_files import storage_files
from depth_perception.io.recordings.folder import Folder


def files_of(recording: Recording) -> list[Path]:
    """Not all that lies in its folder: `run . --out out` must be able to replace its own results."""
    root = recording.path
    if isinstance(recording, Folder):
        fields = (value for item in recording.items for value in vars(item).values())
        files = [value for value in fields if isinstance(value, Path)]
        files += [root / "camera.json", *sorted(root.glob("*.txt"))]
    else:
        files = [root, root / "metadata.yaml", *storage_files(root)]
    return [file for file in dict.fromkeys(files) if file.is_file()]
