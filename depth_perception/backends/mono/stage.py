"""Metric depth from one colour image, by `mono` or another network that `train` makes."""

import copy
from dataclasses import dataclass
from typing import ClassVar

from depth_perception.backends.base import Stage
from depth_perception.backends.mono.network import run_network
from depth_perception.backends.trained import TrainedOptions, TrainedStage
from depth_perception.camera.view import patch_choices
from depth_perception.errors import ConfigError
from depth_perception.frame import Estimate, Frame, Lazy
from depth_perception.problems import Problem
from depth_perception.utils.options import Option, option


class ColourStage(TrainedStage):
    """A colour network at the largest size that it knows."""

    def __init__(self, options: TrainedOptions) -> None:
        super().__init__(options)
        self.patches = patch_choices(self.model.description["shape"])[-1]

    def __call__(self, frame: Frame, before: Estimate) -> Estimate:
        assert frame.rgb is not None
        maps = run_network(self.model, frame.rgb, frame.camera, self.patches)
        if isinstance(maps, Problem):
            return before.refused(maps)
        if maps.problem:
            # `complete` can still use their shape.
            shared = maps.companion_fields().get("network_maps")
            return before.refused(maps.problem).updated(network_maps=shared)
        return before.guessed(
            depth=maps.upsampled_depth(maps.log_depth),
            sigma=Lazy(lambda: maps.upsampled(maps.sigma)),
            **maps.companion_fields(),
        )


@dataclass(frozen=True)
class MonoOptions(TrainedOptions):
    SCOPES: ClassVar[dict[str, str]] = {"patches": "mono"}

    patches: str = option(
        "auto",
        "The size at which mono and complete see the image, from 48 to 432: larger is sharper and "
        "slower. In a node, auto takes the largest that keeps up with the camera; elsewhere it is 192.",
    )


class Mono(ColourStage):
    """`mono`, at the size that `mono.patches` asks for."""

    Options = MonoOptions
    network = "mono"

    def __init__(self, options: MonoOptions) -> None:
        super().__init__(options)
        shape = self.model.description["shape"]
        self._sizes = patch_choices(shape)
        if options.patches == "auto":
            self.patches = shape["patches"]
            self.patch_choices = self._sizes if len(self._sizes) > 1 else ()
        else:
            self.patches = self._checked(options.patches)

    def with_patches(self, patches: int) -> Stage:
        resized = copy.copy(self)
        resized.patches = self._checked(patches)
        return resized

    def _checked(self, given: object) -> int:
        patches: int = Option("mono.patches", 0, "").check(given)
        fewest, most = self._sizes[0], self._sizes[-1]
        if not fewest <= patches <= most:
            known = f"{fewest} to {most}" if fewest < most else f"only {most}"
            raise ConfigError(
                f"mono.patches is {patches}, and this model was trained on {known}: give that, or auto"
            )
        return patches
