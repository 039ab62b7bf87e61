"""Finding a bag's colour and depth topics, and the CameraInfo of each."""

import re
from functools import cached_property
from pathlib import Path

from depth_perception.config import SourceConfig
from depth_perception.errors import ConfigError
from depth_perception.io.messages.assembly import Topics, frame_id_of
from depth_perception.io.messages.codec import is_depth
from depth_perception.io.messages.standard import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from depth_perception.io.recordings.bag_storage import BagStorage
from depth_perception.io.topic_names import base_topic, info_topics

_INFRARED = re.compile(r"infra|(^|[/_])ir\d?($|[/_])", re.IGNORECASE)
_NO_CAMERA_IMAGE = re.compile(r"/(confidence|preview|disparity)$")


class BagTopics:
    def __init__(self, path: Path, storage: BagStorage, config: SourceConfig) -> None:
        self._path, self._storage, self._config = path, storage, config
        names = [name for name, kind in storage.types.items() if kind in (IMAGE, COMPRESSED_IMAGE)]
        self._firsts = {name: first for name in sorted(names) if (first := storage.first(name))}
        if not self._firsts:
            raise ConfigError(f"{path}: no image topic; it has {', '.join(sorted(storage.types))}")
        # A stream that was recorded both raw and compressed is one stream.
        streams = [
            name
            for name in self._firsts
            if (base_topic(name) == name or base_topic(name) not in self._firsts)
            and not _NO_CAMERA_IMAGE.search(name)
        ]
        self._depths = [name for name in streams if is_depth(self._firsts[name], name)]
        self._colours = [name for name in streams if name not in self._depths]

    @property
    def has_depth(self) -> bool:
        return bool(self._depths or self._config.depth_topic)

    def choose(self, with_depth: bool) -> Topics:
        colour, depth = self._colour, self._depth if with_depth else ""
        if not colour and not depth:
            raise ConfigError(f"{self._path}: no colour topic, only {', '.join(self._firsts)}")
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

    def _one(self, given: str, candidates: list[str], flag: str) -> str:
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
