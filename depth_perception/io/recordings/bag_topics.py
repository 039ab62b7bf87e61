"""Finding a bag's colour and depth topics, and the CameraInfo of each."""

import re
from functools import cached_property
from pathlib import Path

from depth_perception.config import SourceConfig
from depth_perception.errors import ConfigError
from depth_perception.io.messages.assembly import Topics, frame_id_of
from depth_perception.io.messages.codec import is_depth, is_measurement, video_problem
from depth_perception.io.messages.standard import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from depth_perception.io.recordings.bag_storage import BagStorage
from depth_perception.io.topic_names import base_topic, info_topics, other_quantity

_INFRARED = re.compile(r"infra|(^|[/_])ir\d?($|[/_])", re.IGNORECASE)
_NO_CAMERA_IMAGE = re.compile(r"/(confidence|preview|disparity)$")


class BagTopics:
    def __init__(self, path: Path, storage: BagStorage, config: SourceConfig) -> None:
        self._path, self._storage, self._config = path, storage, config
        names = [name for name, kind in storage.types.items() if kind in (IMAGE, COMPRESSED_IMAGE)]
        self._firsts = {name: first for name in sorted(names) if (first := storage.first(name))}
        stills = [name for name in self._firsts if not self._video_problem(name)]
        if not stills:
            raise ConfigError(f"{path}: {self._why_no_images()}")
        # A stream that was recorded over several transports is one stream.
        best = {base_topic(name): name for name in sorted(stills, key=self._fidelity)}
        streams = sorted(name for name in best.values() if not _NO_CAMERA_IMAGE.search(name))
        self._depths = [name for name in streams if is_depth(self._firsts[name], name)]
        numbers = [name for name in streams if is_measurement(self._firsts[name], name)]
        self._colours = [name for name in streams if name not in numbers]
        self.notes = [
            f"{name} may not be depth, and is left out: if it is, pass --depth-topic {name}"
            for name in numbers
            if not self.has_depth and not other_quantity(name)
        ]
        if not self._colours:
            self.notes += [f"{name}: {problem}" for name, problem in self._videos().items()]

    @property
    def has_depth(self) -> bool:
        return bool(self._depths or self._config.depth_topic)

    def choose(self, with_depth: bool) -> Topics:
        colour, depth = self._colour, self._depth if with_depth else ""
        if not colour and not depth:
            advice = "".join(f"; {note}" for note in self.notes)
            raise ConfigError(
                f"{self._path}: no colour topic, only {', '.join(self._firsts)}{advice}"
            )
        colour_info = self._info_for(colour)
        if given := self._config.camera_info_topic:
            colour_info = self._existing(given, "camera-info", self._infos)
        return Topics(colour, colour_info, depth, self._info_for(depth))

    @cached_property
    def _colour(self) -> str:
        visible = [name for name in self._colours if not _INFRARED.search(name)]
        return self._one(self._config.image_topic, visible or self._colours, "image")

    @cached_property
    def _depth(self) -> str:
        place = self._colour and frame_id_of(self._firsts[self._colour])
        aligned = [name for name in self._depths if frame_id_of(self._firsts[name]) == place]
        return self._one(self._config.depth_topic, aligned or self._depths, "depth")

    @cached_property
    def _infos(self) -> list[str]:
        return [name for name, kind in self._storage.types.items() if kind == CAMERA_INFO]

    def _video_problem(self, name: str) -> str | None:
        kind = self._storage.types[name]
        is_compressed = kind == COMPRESSED_IMAGE and name in self._firsts
        return video_problem(self._firsts[name].format if is_compressed else kind)

    def _videos(self) -> dict[str, str]:
        return {name: text for name in self._storage.types if (text := self._video_problem(name))}

    def _why_no_images(self) -> str:
        for name, problem in self._videos().items():
            return f"{name}: {problem}"
        found = (f"{name} ({kind})" for name, kind in sorted(self._storage.types.items()))
        return f"no image topic can be read; it has {', '.join(found)}"

    def _fidelity(self, name: str) -> tuple[bool, bool, bool]:
        """Sorts a stream's transports: the raw one last, and before it those that lose nothing."""
        first = self._firsts[name]
        is_lossless = name.endswith("/zstd") or (
            name.endswith("/compressedDepth") and is_measurement(first, name)
        )
        return base_topic(name) == name, is_lossless, name.endswith("/compressed")

    def _one(self, given: str, candidates: list[str], flag: str) -> str:
        for name, problem in self._videos().items():
            if name.lstrip("/") == given.lstrip("/"):
                raise ConfigError(f"{self._path}: {name}: {problem}")
        if given:
            return self._existing(given, flag, list(self._firsts))
        if len(candidates) > 1:
            raise ConfigError(
                f"{self._path}: pick one with --{flag}-topic: {', '.join(candidates)}"
            )
        return candidates[0] if candidates else ""

    def _existing(self, given: str, flag: str, names: list[str]) -> str:
        for name in names:
            if name.lstrip("/") == given.lstrip("/"):
                return name
        raise ConfigError(f"{self._path}: --{flag}-topic {given} is none of: {', '.join(names)}")

    def _info_for(self, topic: str) -> str:
        """By name, else the only CameraInfo in the image's frame. The usual name, if there is none."""
        if not topic:
            return ""
        named = info_topics(topic)
        place = frame_id_of(self._firsts[topic])
        if found := [name for name in named if name in self._infos]:
            return found[0]
        beside = [
            name
            for name in self._infos
            if (info := self._storage.first(name)) and frame_id_of(info) == place
        ]
        return beside[0] if len(beside) == 1 else named[-1]
