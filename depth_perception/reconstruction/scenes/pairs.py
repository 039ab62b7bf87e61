"""A sensor's frames beside the fused surface as they saw it: raw and clean pairs for the denoisers."""

import numpy as np

from depth_perception.frame import Frame
from depth_perception.geometry.mesh import Mesh
from depth_perception.io.writers.folder import FolderWriter
from depth_perception.rendering.casting import MeshCaster
from depth_perception.utils.arrays import Floats

# Shares of the depth: what noise explains, and the offset that gives a wrong pose away.
_NOISE, _OFFSET = 0.03, 0.005
_LEAST_COVERED, _LEAST_AGREEING = 0.6, 0.9


class PairWriter:
    def __init__(self, folder: FolderWriter, mesh: Mesh) -> None:
        self._folder, self._caster = folder, MeshCaster([mesh])

    def offer(self, frame: Frame, pose: Floats) -> None:
        """Save a rectified frame if it lines up. Clean depth is unknown where the two conflict."""
        if frame.depth is None or frame.rgb is None or not self._folder.takes(frame.camera):
            return
        clean = self._caster(frame.camera, pose).depth
        with np.errstate(invalid="ignore"):
            errors = frame.depth / clean - 1
        both = np.isfinite(frame.depth) & np.isfinite(clean)
        if (
            both.sum() > _LEAST_COVERED * np.isfinite(frame.depth).sum()
            and np.mean(np.abs(errors[both]) < _NOISE) > _LEAST_AGREEING
            and abs(np.median(errors[both])) < _OFFSET
        ):
            clean[np.abs(errors) > _NOISE] = np.nan
            self._folder.add(frame.camera, frame.rgb, raw=frame.depth, depth=clean)
