"""What `run` saves. Each file appears whole, and only once it is finished."""

import contextlib
import json
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.intrinsics import camera_fields
from depth_perception.errors import OutputError, needs_extra
from depth_perception.geometry.units import metres_to_millimetres
from depth_perception.io.messages.objects import json_lines
from depth_perception.io.recordings import Recording
from depth_perception.io.recordings.layouts import COLOUR_FOLDERS
from depth_perception.io.writers.pictures import side_by_side
from depth_perception.io.writers.ply import encode_ply
from depth_perception.io.writers.video import writing_video
from depth_perception.navigation.safety import SafetyState
from depth_perception.objects import FoundObject
from depth_perception.result import OutputGroup, Result
from depth_perception.utils.atomic import write_file
from depth_perception.utils.claims import Claim, contents
from depth_perception.utils.formats import CAMERA_JSON_FORMAT
from depth_perception.utils.images import encode_picture

_VIDEO_HALF_WIDTH = 320
_PER_FRAME: dict[str, tuple[str, Callable[[Result, Sequence[FoundObject]], bytes]]] = {
    "depth": (
        ".png",
        lambda result, _: encode_picture(
            metres_to_millimetres(result.estimate.depth), ".png", is_hurried=True
        ),
    ),
    "measured": (
        ".png",
        lambda result, _: encode_picture(result.estimate.measured * np.uint8(255), ".png"),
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


def refuse_recording_folder(source: Path, out: Path) -> None:
    """Depth that is saved beside colour images would replace a sensor's, or pass for it."""
    homes = (out, (out / "depth").resolve().parent)
    is_dataset = (out / "depth").exists() and any(
        (home / name).is_dir() for home in homes for name in COLOUR_FOLDERS
    )
    if is_dataset or source.resolve() == out.resolve():
        raise OutputError(
            f"{out} holds a recording, whose files could be lost: choose another --out"
        )


class Writer(contextlib.ExitStack):
    """`save` may run on any thread; the step that it returns must run in frame order."""

    def __init__(
        self, out: Path, kinds: Collection[str], recording: Recording, claim: Claim
    ) -> None:
        super().__init__()
        self._out, self._kinds, self._rate, self._claim = out, kinds, recording.rate, claim
        self._recording = recording
        self._cameras: dict[str, Camera] = {}
        self.frames = 0
        self._add_picture: Callable[[Any], None] | None = None
        self._bag: Any = None
        self._text_files: dict[str, TextIO] = {}
        self._files = {kind: claim.file(out / _WHOLE[kind]) for kind in _WHOLE if kind in kinds}
        if "bag" in kinds and set(contents(out / "bag")) - {"bag.mcap", "metadata.yaml"}:
            raise OutputError(
                f"{out / 'bag'} holds files that run did not write: choose another --out"
            )
        folders = {*kinds, "measured"} if "depth" in kinds else kinds
        self._folders = {kind: claim.folder(out / kind) for kind in _PER_FRAME if kind in folders}
        # With nothing to lose, frames appear as they are made, and outlast an interruption.
        if not any(contents(out / kind) for kind in self._folders):
            self._folders = {kind: out / kind for kind in self._folders}
            self._files["depth"] = out / _WHOLE["depth"]

    @property
    def outputs(self) -> set[OutputGroup]:
        """What the pipeline must be asked for."""
        return {group for kind in self._kinds for group in _NEEDED_OUTPUTS.get(kind, ())}

    def save(self, index: int, name: str, result: Result) -> Callable[[], None]:
        objects = result.objects if "objects" in self._kinds else []
        for kind, folder in self._folders.items():
            suffix, encode = _PER_FRAME[kind]
            path = self._out / kind / f"{name}{suffix}"
            # Depth from colour alone needs no mask, unless an earlier run's would stay beside it.
            if kind != "measured" or not result.is_monocular or path.exists():
                self._claim.check(path)
                write_file(folder / path.name, encode(result, objects))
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
        document = {"format": CAMERA_JSON_FORMAT, **each}
        write_file(self._files["depth"], json.dumps(document, indent=1).encode())

    def _add_lines(self, kind: str, text: str) -> None:
        if kind not in self._text_files:
            self._text_files[kind] = self.enter_context(
                self._files[kind].open("w", encoding="utf-8")
            )
        self._text_files[kind].write(text)

    def _add_to_video(self, picture: Any) -> None:
        if self._add_picture is None:
            video = writing_video(self._files["video"], self._rate, picture.shape[1::-1])
            self._add_picture = self.enter_context(video)
        self._add_picture(picture)

    def _add_to_bag(self, index: int, result: Result) -> None:
        if self._bag is None:
            with needs_extra("recordings"):
                from depth_perception.io.writers.bag import writing_bag
            self._bag = self.enter_context(writing_bag(self._files["bag"]))
            self._bag.carry_motion(self._recording)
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
