"""Finding a bag's colour and depth topics, and the CameraInfo of each."""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from depth_perception.config import SourceConfig
from depth_perception.errors import ConfigError
from depth_perception.io.messages.assembly import Topics, frame_id_of
from depth_perception.io.messages.codec import is_depth, is_measurement, video_problem
from depth_perception.io.messages.standard import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    DISPARITY_IMAGE,
    IMAGE,
    info_field,
)
from depth_perception.io.recordings.bag_storage import BagStorage
from depth_perception.io.topic_names import (
    base_topic,
    info_topics,
    is_named_rectified,
    other_quantity,
    right_topics,
)

_INFRARED = re.compile(r"infra|(^|[/_])ir\d?($|[/_])", re.IGNORECASE)
_NO_CAMERA_IMAGE = re.compile(r"/(confidence|preview|disparity)$")


class BagTopics:
    def __init__(self, path: Path, storage: BagStorage, config: SourceConfig) -> None:
        self._path, self._storage, self._config = path, storage, config
        names = [name for name, kind in storage.types.items() if kind in (IMAGE, COMPRESSED_IMAGE)]
        self._firsts = {name: first for name in sorted(names) if (first := storage.first(name))}
        stills = [name for name in self._firsts if not self._video_problem(name)]
        disparities = (name for name, kind in storage.types.items() if kind == DISPARITY_IMAGE)
        self._disparities = {name: first for name in disparities if (first := storage.first(name))}
        if not stills and not self._disparities:
            raise ConfigError(f"{path}: {self._why_no_images()}")
        # A stream that was recorded over several transports is one stream.
        best = {base_topic(name): name for name in sorted(stills, key=self._fidelity)}
        streams = sorted(name for name in best.values() if not _NO_CAMERA_IMAGE.search(name))
        self._depths = [name for name in streams if is_depth(self._firsts[name], name)]
        numbers = [name for name in streams if is_measurement(self._firsts[name], name)]
        self._colours = [name for name in streams if name not in numbers]
        self._depths = self._depths or sorted(self._disparities)
        self.notes = [
            f"{name} may not be depth, and is left out: if it is, pass --depth-topic {name}"
            for name in numbers
            if not self.has_depth and not other_quantity(name)
        ]
        if self._pairs and not self.has_pair and not self.has_depth:
            self.notes.append(
                f"{' and '.join(next(iter(self._pairs.items())))} look like a stereo pair, which "
                "measures depth: to use it, give the left one as --image-topic"
            )
        if not self._colours:
            self.notes += [f"{name}: {problem}" for name, problem in self._videos().items()]

    @property
    def has_depth(self) -> bool:
        return bool(self._depths or self._config.depth_topic)

    @property
    def has_pair(self) -> bool:
        """Not for an RGB-D camera's infrared pair, which is used only if it is asked for."""
        if self._config.right_topic:
            return True
        if given := self._config.image_topic:
            return given.lstrip("/") in {name.lstrip("/") for name in self._pairs}
        is_visible = any(not _INFRARED.search(name) for name in self._pairs)
        return is_visible or (bool(self._pairs) and not self.has_depth)

    def choose(self, with_depth: bool) -> Topics:
        return self._choose(self._colour, with_depth)

    def choose_pair(self, with_depth: bool) -> Topics:
        left, right = self._pair
        info = self._info_for(right)
        if given := self._config.right_camera_info_topic:
            info = self._existing(given, "right-camera-info", self._infos)
        return replace(self._choose(left, with_depth), right=right, right_camera_info=info)

    def _choose(self, colour: str, with_depth: bool) -> Topics:
        depth = self._depth_for(colour) if with_depth else ""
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
        colours = [name for name in self._colours if not self._lens_offset(name) > 0]
        visible = [name for name in colours if not _INFRARED.search(name)]
        return self._one(self._config.image_topic, visible or colours or self._colours, "image")

    def _depth_for(self, colour: str) -> str:
        firsts, given = self._firsts | self._disparities, self._config.depth_topic
        for name in self._disparities:
            if name.lstrip("/") == given.lstrip("/"):
                return name
        place = colour and frame_id_of(firsts[colour])
        aligned = [name for name in self._depths if frame_id_of(firsts[name]) == place]
        return self._one(given, aligned or self._depths, "depth")

    @cached_property
    def _pairs(self) -> dict[str, str]:
        """Right topics by their left ones: by name, or else by the baseline in a CameraInfo."""
        by_base = {base_topic(name): name for name in self._colours}
        named = {
            left: by_base[right]
            for base, left in by_base.items()
            for right in right_topics(base)
            if right in by_base
        }
        if named or len(self._colours) != 2:
            return named
        left, right = sorted(self._colours, key=self._lens_offset)
        return {left: right} if self._lens_offset(left) < self._lens_offset(right) else {}

    @cached_property
    def _pair(self) -> tuple[str, str]:
        config = self._config
        right = config.right_topic and self._one(config.right_topic, [], "right")
        lefts = [name for name, other in self._pairs.items() if right in ("", other)]
        if len({frame_id_of(self._firsts[name]) for name in lefts}) == 1:
            # One camera's raw and rectified streams.
            lefts = [max(lefts, key=lambda name: (is_named_rectified(name), "color" in name))]
        others = [name for name in self._colours if right and name != right]
        left = self._one(config.image_topic, lefts or others, "image")
        partners = (
            other for name, other in self._pairs.items() if base_topic(name) == base_topic(left)
        )
        if not left or not (right := right or next(partners, "")):
            raise ConfigError(
                f"{self._path}: no stereo pair is found among {', '.join(self._colours)}: pass "
                "--image-topic and --right-topic, or for one camera use mono"
            )
        return left, right

    def _lens_offset(self, topic: str) -> float:
        """Positive for the right camera of a calibrated pair."""
        info = self._storage.first(self._info_for(topic))
        return 0.0 if info is None else -float(info_field(info, "p")[3])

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
        place = frame_id_of((self._firsts | self._disparities)[topic])
        if found := [name for name in named if name in self._infos]:
            return found[0]
        beside = [
            name
            for name in self._infos
            if (info := self._storage.first(name)) and frame_id_of(info) == place
        ]
        if topic in self._disparities:
            # Both cameras of a pair may name the left one's frame, and disparity is the left one's.
            beside = [name for name in beside if not info_field(self._storage.first(name), "p")[3]]
        return beside[0] if len(beside) == 1 else named[-1]
