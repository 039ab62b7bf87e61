"""What a backend is: a chain of one or more stages behind rectification."""

import abc
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from depth_perception.backends.merging import merge_with_sensor
from depth_perception.config import RuntimeConfig
from depth_perception.errors import ConfigError, InputError
from depth_perception.frame import Estimate, Frame
from depth_perception.geometry.units import unit_problem
from depth_perception.utils.cores import useful_threads
from depth_perception.utils.options import option


@dataclass(frozen=True)
class StageOptions(RuntimeConfig):
    """The options that every stage has: `device`, `runtime` and `threads`. Subclass it to add more."""

    SCOPES: ClassVar[dict[str, str]] = {}
    """Options that go by another stage's name, because the two share them."""

    streams: int = option(
        1, "How many frames may be given to the stage at once, by as many threads.", (1, 64)
    )

    @property
    def thread_count(self) -> int:
        return self.threads or useful_threads()


class Stage(abc.ABC):
    """One step of a backend. Register a subclass in the `depth_perception.backends` entry points."""

    Options: ClassVar[type[StageOptions]] = StageOptions
    """The dataclass of its options. Their values are in `self.options`."""
    uses_depth: ClassVar[bool] = False
    """Whether it works on a sensor's depth. If not, it estimates from colour, and stands first."""
    uses_pair: ClassVar[bool] = False
    """Whether it measures depth from a stereo pair. It then stands first, in a sensor's place."""
    device_description = "the CPU"
    """Where it runs, for the log."""

    patches: int | None = None
    """How many patches its network cuts the image into; None for a stage without such a network."""
    patch_choices: tuple[int, ...] = ()
    """The sizes that a node may choose among, ascending; empty if the size is fixed."""

    def __init__(self, options: StageOptions) -> None:
        self.options = options

    def with_patches(self, patches: int) -> "Stage":
        """A stage that has `patch_choices` gives a copy at that size, which shares its model."""
        return self

    @abc.abstractmethod
    def __call__(self, frame: Frame, before: Estimate) -> Estimate:
        """Return `before.updated(...)` with the fields this stage computes. `frame` is rectified."""


class Backend:
    """What `load_backend` returns. Call it with a `Frame`. It keeps nothing between frames."""

    def __init__(self, name: str, stages: Sequence[Stage]) -> None:
        self.name = name
        self.stages = tuple(stages)

    @property
    def uses_depth(self) -> bool:
        """Whether its frames must have a sensor's depth."""
        return not self.uses_pair and any(stage.uses_depth for stage in self.stages)

    @property
    def uses_pair(self) -> bool:
        """Whether its frames must be stereo pairs."""
        return any(stage.uses_pair for stage in self.stages)

    @property
    def measures(self) -> bool:
        """Whether its metres are measured, by a sensor or from a pair, and need no scale anchor."""
        return self.uses_depth or self.uses_pair

    @property
    def device_description(self) -> str:
        """Where it runs, in words."""
        devices = dict.fromkeys(
            stage.device_description
            for stage in self.stages
            if stage.device_description != Stage.device_description
        )
        return " and ".join(devices) or Stage.device_description

    @property
    def patches(self) -> int | None:
        """How many patches the colour network cuts the image into; None if there is no such network."""
        return next((stage.patches for stage in self.stages if stage.patches), None)

    @property
    def patch_choices(self) -> tuple[int, ...]:
        """The sizes that `with_patches` is worth calling with, ascending; empty if the size is fixed."""
        return next((stage.patch_choices for stage in self.stages if stage.patches), ())

    def with_patches(self, patches: int) -> "Backend":
        """A copy that runs at this number of patches. It shares the loaded models.

        Only a backend that has `patch_choices` can change its size.
        """
        if not self.patch_choices:
            raise ConfigError(
                f"backend {self.name} has a fixed size: load mono or complete on auto"
            )
        first = next(stage for stage in self.stages if stage.patches)
        # A later stage uses the first one's pass of the network.
        stages = [each.with_patches(patches) if each is first else each for each in self.stages]
        return Backend(self.name, stages)

    def __call__(self, frame: Frame) -> Estimate:
        """Remove the lens's distortion from the frame, and run each stage on it in turn."""
        if self.uses_pair and frame.right is None:
            raise InputError(f"backend {self.name} needs a right image; for one camera use mono")
        if not self.uses_depth and frame.rgb is None:
            raise InputError(f"backend {self.name} needs a colour image, and the frame has none")
        if self.uses_depth and frame.depth is None:
            raise InputError(f"backend {self.name} needs a depth image; for colour alone use mono")
        frame = frame.rectified()
        unchecked = None if frame.allow_far_depth else frame.depth
        if unchecked is not None and (problem := unit_problem(unchecked)):
            if self.uses_depth:
                advice = "divide millimetres by 1000; if it is metres, set allow_far_depth"
                return Estimate.of_sensor(frame).refused(f"{problem}: {advice}")
            frame = replace(frame, depth=None)
        estimate = Estimate.of_sensor(frame)
        for stage in self.stages:
            if stage.uses_depth or stage.uses_pair:
                estimate = stage(frame, estimate)
            else:
                estimate = self._guess(stage, frame, estimate)
            if stage.uses_pair and estimate.problem:
                break
        return estimate

    def _guess(self, stage: Stage, frame: Frame, sensor: Estimate) -> Estimate:
        """A colour stage's estimate; under the sensor's depth in a chain, or where it has no scale."""
        guess = sensor if frame.rgb is None else stage(frame, sensor)
        needs_sensor = self.uses_depth or guess.relative is not None
        return (
            merge_with_sensor(guess, sensor) if needs_sensor and frame.depth is not None else guess
        )
