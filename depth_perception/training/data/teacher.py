"""Photographs with no depth, labelled by trained models."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from depth_perception.backends import load_backend
from depth_perception.errors import WeightsError
from depth_perception.frame import Frame
from depth_perception.networks.files import load_network
from depth_perception.networks.mono.network import MonoNetwork
from depth_perception.training.augmentation.lens import Scene
from depth_perception.training.data.scenes import kept_up_to, load_photograph
from depth_perception.training.precision import mixed_precision
from depth_perception.weights import named_or_file

# A wrong guess costs little: the pupil is told the same lens as the teacher.
_USUAL_FOV_DEG = 63.0
_TARGET_WIDTH = 160
_CACHE_BYTES = 5 * 10**8
_NO_PICTURE = np.zeros((0, 0, 3), np.uint8)


class Teacher:
    """Models see each picture whole and clean. The pupil must say the same of any view of it."""

    def __init__(self, models: str, device: str) -> None:
        self._labelled = kept_up_to(_CACHE_BYTES)(self._label)
        self._backends = []
        for path in map(named_or_file, models.split(",")):
            network, description = load_network(path)
            if not isinstance(network, MonoNetwork):
                raise WeightsError(f"{path} cannot teach: that takes a mono or mono_accurate model")
            # OpenVINO would compile anew for each photograph's shape.
            options = {"runtime": "torch", "device": device, "threads": torch.get_num_threads()}
            self._backends.append(load_backend(description["network"], weights=path, **options))

    def __call__(self, path: Path) -> Scene:
        # A picture takes more room than its labels, and far less time.
        return replace(self._labelled(path), rgb=load_photograph(path, _USUAL_FOV_DEG).rgb)

    def _label(self, path: Path) -> Scene:
        """The mean of the models' log depths, and the first model's normals and classes."""
        scene = load_photograph(path, _USUAL_FOV_DEG)
        with mixed_precision(torch.device("cpu")):
            estimates = [backend(Frame(scene.camera, scene.rgb)) for backend in self._backends]
        first = estimates[0]
        if first.normals is None or first.labels is None or any(e.problem for e in estimates):
            return replace(scene, rgb=_NO_PICTURE)
        stride = max(round(max(scene.camera.shape) / _TARGET_WIDTH), 1)
        cells = np.s_[::stride, ::stride]
        return Scene(
            scene.camera,
            _NO_PICTURE,
            scene.camera.decimated(stride),
            np.exp(np.mean([np.log(each.depth[cells]) for each in estimates], axis=0)),
            first.normals[cells].astype(np.float16),
            first.labels[cells].copy(),
        )
