"""What `run` saves. Each file appears whole, and only once it is finished."""

import contextlib
import json
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TextIO

import cv2

from depth_perception.camera import Camera
from depth_perception.camera.intrinsics import camera_fields
from depth_perception.errors import OutputError, needs_extra
from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.io.messages.objects import json_lines
from depth_perception.io.recordings.layouts import COLOUR_FOLDERS
from depth_perception.io.writers.pictures import side_by_side
from depth_perception.io.writers.ply import encode_ply
from depth_perception.navigation.safety import SafetyState
from depth_perception.objects import FoundObject
from depth_perception.result import OutputGroup, Result
from depth_perception.utils.atomic import refuse_existing, replacing, write_file
from depth_perception.utils.images import encode_picture

_VIDEO_HALF_WIDTH = 320
_PER_FRAME: dict[str, tuple[str, Callable[[Result, Sequence[FoundObject]], bytes]]] = {
    "depth": (
        ".png",
        lambda result, _: encode_picture(
            metres_to_millimetres(result.estimate.depth), ".png", is_hurried=True
        ),
    ),
    "cloud": (".ply", lambda result, _: encode_ply(result.points)),
    "preview": (
        ".png",
        lambda result, objects: encode_picture(side_by_side(result, 1280, objects), ".png"),
    ),
}
_WHOLE = {
    "depth": "depth_camera.json",
    "video": "preview.mp4",
    "bag": "bag",
    "objects": "objects.jsonl",
    "safety": "safety.jsonl",
}
_NEEDED_OUTPUTS = {
    "bag": (OutputGroup.NAVIGATION, OutputGroup.OBJECTS),
    "objects": (OutputGroup.OBJECTS,),
    "safety": (OutputGroup.NAVIGATION,),
}


def protect_input(source: Path, out: Path) -> None:
    """Refuse an output folder where even `--overwrite` would cost the user a recording."""
    source = source.resolve()
    written = [(out / name).resolve() for name in (*_PER_FRAME, *_WHOLE.values())]
    is_dataset = (out / "depth").exists() and any((out / name).is_dir() for name in COLOUR_FOLDERS)
    if is_dataset or source == out.resolve() or any(map(source.is_relative_to, written)):
        raise OutputError(
            f"{out} holds a recording, whose files could be lost: choose another --out"
        )


class Writer(contextlib.ExitStack):
    """`save` may run on any thread; the step that it returns must run in frame order."""

    def __init__(self, out: Path, kinds: Collection[str], rate: float, overwrite: bool) -> None:
        super().__init__()
        self._out, self._kinds, self._rate, self._overwrite = out, kinds, rate, overwrite
        self._cameras: dict[str, Camera] = {}
        self.frames = 0
        self._video: Any = None
        self._bag: Any = None
        self._text_files: dict[str, TextIO] = {}
        if not overwrite:
            for kind in _WHOLE.keys() & kinds:
                refuse_existing(out / _WHOLE[kind])

    @property
    def outputs(self) -> set[OutputGroup]:
        """What the pipeline must be asked for."""
        return {group for kind in self._kinds for group in _NEEDED_OUTPUTS.get(kind, ())}

    def save(self, index: int, name: str, result: Result) -> Callable[[], None]:
        objects = result.objects if "objects" in self._kinds else []
        for kind in _PER_FRAME.keys() & self._kinds:
            suffix, encode = _PER_FRAME[kind]
            path = self._out / kind / f"{name}{suffix}"
            if not self._overwrite:
                refuse_existing(path)
            write_file(path, encode(result, objects))
        picture = (
            side_by_side(result, _VIDEO_HALF_WIDTH, objects) if "video" in self._kinds else None
        )

        def append() -> None:
            self.frames += 1
            if "depth" in self._kinds:
                self._note_camera(name, result.estimate.camera)
            if "objects" in self._kinds:
                self._add_lines("objects", json_lines(name, objects))
            if "safety" in self._kinds:
                self._add_lines("safety", _safety_line(name, result.safety))
            if picture is not None:
                self._add_to_video(picture)
            if "bag" in self._kinds:
                self._add_to_bag(index, result)

        return append

    def files_of_other_runs(self) -> int:
        return sum(
            sum(1 for _ in (self._out / kind).glob(f"*{_PER_FRAME[kind][0]}")) - self.frames
            for kind in _PER_FRAME.keys() & self._kinds
        )

    def _note_camera(self, name: str, camera: Camera) -> None:
        if not self._cameras:
            self.callback(self._write_cameras)
        last = self._cameras[next(reversed(self._cameras))] if self._cameras else None
        self._cameras[name] = last if camera == last and last else camera

    def _write_cameras(self) -> None:
        first, *others = set(self._cameras.values())
        each = (
            {"per_frame": {name: camera_fields(c) for name, c in self._cameras.items()}}
            if others
            else camera_fields(first)
        )
        write_file(
            self._out / _WHOLE["depth"], json.dumps({"format": 1, **each}, indent=1).encode()
        )

    def _add_lines(self, kind: str, text: str) -> None:
        if kind not in self._text_files:
            scratch = self.enter_context(replacing(self._out / _WHOLE[kind]))
            self._text_files[kind] = self.enter_context(scratch.open("w", encoding="utf-8"))
        self._text_files[kind].write(text)

    def _add_to_video(self, picture: Any) -> None:
        if self._video is None:
            scratch = self.enter_context(replacing(self._out / _WHOLE["video"]))
            self._video_size = picture.shape[1::-1]
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            self._video = cv2.VideoWriter(
                str(scratch.resolve()), codec, round(self._rate, 2), self._video_size
            )
            self.callback(self._video.release)
            if not self._video.isOpened():
                raise OutputError(f"{self._out / _WHOLE['video']}: OpenCV cannot write MPEG-4 here")
        self._video.write(cv2.cvtColor(cv2.resize(picture, self._video_size), cv2.COLOR_RGB2BGR))

    def _add_to_bag(self, index: int, result: Result) -> None:
        if self._bag is None:
            with needs_extra("recordings"):
                from depth_perception.io.writers.bag import writing_bag
            self._bag = self.enter_context(writing_bag(self._out / _WHOLE["bag"]))
        self._bag.write(result, fallback_ns=round((index + 1) / self._rate * 1e9))


def _safety_line(name: str, safety: SafetyState) -> str:
    row = {
        "format": 1,
        "frame": name,
        "go": safety.go,
        "cause": safety.cause and safety.cause.value,
        "problem": safety.problem,
        "clear_distance_m": round(safety.clear_distance_m, 3),
    }
    return json.dumps(row) + "\n"
