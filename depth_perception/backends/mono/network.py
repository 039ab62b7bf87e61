"""One pass of a colour network, and its maps at the image's size."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from depth_perception import classes
from depth_perception.backends.image_quality import image_quality_problem
from depth_perception.backends.mono.sharpening import sharpen_along_boundaries
from depth_perception.backends.mono.upsampling import Grid, upsample_depth
from depth_perception.camera import Camera
from depth_perception.camera.view import PATCH, NetworkView, patch_rays
from depth_perception.frame import Lazy
from depth_perception.geometry.surface import unit_vectors
from depth_perception.inference.model import Model
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Array, Bytes, Floats, kernel

# The ratio of neighbouring depths that makes a boundary a depth edge; finer cells differ less.
_STEP_OF_CELLS, _STEP_OF_PIXELS = 1.04, 1.02
_OUTDOORS = Problem(
    Cause.UNFAMILIAR_SCENE,
    "the scene is outdoors or unlike any that this model knows, and its scale is too uncertain: "
    "use a depth sensor, or backend hub with a model made for such scenes",
)


@dataclass(frozen=True)
class NetworkMaps:
    """The network's outputs for one image. Properties are hxw cells; methods give HxW pixels."""

    camera: Camera
    rgb: Bytes
    view: NetworkView
    seen: Bytes
    outputs: dict[str, Array]

    @cached_property
    def log_depth(self) -> Floats:
        cells = self.outputs["log_depth"][0, 0]
        return (
            sharpen_along_boundaries(cells, self.boundaries) if self._has_cell_per_pixel else cells
        )

    @property
    def _has_cell_per_pixel(self) -> bool:
        """Whether the network draws its boundaries, and with them its depth, at its image's size."""
        boundaries = self.outputs.get("boundaries")
        return boundaries is not None and boundaries.shape[2:] == self.view.padded.shape

    @property
    def problem(self) -> Problem | None:
        """Why these metres are not to be believed, though their shape may be."""
        return _OUTDOORS if self.outputs["outdoors"].item() > 0 else None

    @cached_property
    def sigma(self) -> Floats:
        return np.exp(self.outputs["log_sigma"][0, 0])

    @cached_property
    def boundaries(self) -> Floats:
        if "boundaries" not in self.outputs:
            return np.zeros_like(self.log_depth)
        return 1 / (1 + np.exp(-self.outputs["boundaries"][0, 0].clip(-30, 30)))

    @cached_property
    def normals(self) -> Floats:
        return unit_vectors(np.ascontiguousarray(self.outputs["normals"][0].transpose(1, 2, 0)))

    @property
    def labels(self) -> Bytes:
        return self._classified[0]

    @property
    def label_chances(self) -> Floats:
        """How sure the network is of each of `labels`."""
        return self._classified[1]

    @cached_property
    def _classified(self) -> tuple[Bytes, Floats]:
        return _likeliest(self.outputs["labels"][0])

    def floor_chance(self, stride: int) -> Floats:
        """How sure the network is of floor, at every `stride`th pixel."""
        logits = self.outputs["labels"][0]
        best = np.take_along_axis(logits, self.labels[..., None] - 1, axis=-1)
        cells = np.exp(logits[..., classes.FLOORS[1:]] - best).sum(axis=-1) * self.label_chances
        return np.ascontiguousarray(self.upsampled(cells)[::stride, ::stride])

    def grid(self, cells: Array) -> Grid:
        """How one of the maps lies over the image."""
        content, padded = self.view.content, self.view.padded
        return Grid(
            self.camera.width,
            self.camera.height,
            self.camera.width / content.width * padded.width / cells.shape[1],
            self.camera.height / content.height * padded.height / cells.shape[0],
        )

    def upsampled(self, cells: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
        return self.grid(cells).upsample(cells, interpolation)

    def upsampled_depth(self, log_depth: Floats) -> Floats:
        """Metres from a map of log depth, with its jumps on the image's edges."""
        colours: Array = cv2.resize(self.seen, log_depth.shape[::-1])
        step = _STEP_OF_PIXELS if self._has_cell_per_pixel else _STEP_OF_CELLS
        return upsample_depth(
            np.exp(log_depth), self.boundaries, colours, self.rgb, self.grid(log_depth), step
        )

    def companion_fields(self) -> dict[str, object]:
        """The fields of an `Estimate` other than depth and sigma, from a network that has them."""
        if "normals" not in self.outputs:
            return {}
        return {
            "network_maps": self,
            "normals": Lazy(lambda: unit_vectors(self.upsampled(self.normals))),
            "boundaries": Lazy(lambda: self.upsampled(self.boundaries)),
            "labels": Lazy(lambda: self.upsampled(self.labels, cv2.INTER_NEAREST)),
        }


def run_network(
    model: Model, rgb: Bytes, camera: Camera, patches: int | None = None
) -> NetworkMaps | Problem:
    """The maps, or the reason why the image cannot be judged. `patches` defaults to the model's own."""
    if problem := image_quality_problem(rgb, camera):
        return problem
    shape = model.description["shape"]
    patch = shape.get("patch", PATCH)
    view = NetworkView.of(camera, patches or shape["patches"], patch)
    seen = view.image(rgb)
    image = seen.transpose(2, 0, 1)[None].astype(np.float32, order="C")
    outputs = model(image=image, rays=patch_rays(view.padded, patch)[None])
    return NetworkMaps(camera, rgb, view, seen, outputs)


@kernel
def _likeliest(logits: Floats) -> tuple[Bytes, Floats]:
    """hxwxC logits to the best class, counted from 1, and its softmax."""
    labels, chances = np.empty(logits.shape[:2], np.uint8), np.empty(logits.shape[:2], np.float32)
    for row in range(logits.shape[0]):
        for column in range(logits.shape[1]):
            cell, best, odds = logits[row, column], 0, np.float32(0)
            most = cell[0]
            for index in range(len(cell)):
                best, most = (index, cell[index]) if cell[index] > most else (best, most)
            for index in range(len(cell)):
                # (1 + x / 32) ** 32 stands for exp(x): good to 1%, and it runs in vector registers.
                term = max(
                    np.float32(1) + (cell[index] - most) * np.float32(1 / 32), np.float32(0.5)
                )
                for _ in range(5):
                    term *= term
                odds += term
            labels[row, column], chances[row, column] = best + 1, 1 / odds
    return labels, chances
