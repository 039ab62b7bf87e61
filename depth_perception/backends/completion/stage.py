"""`complete`: a sensor's depth with its holes filled."""

from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception import classes
from depth_perception.backends.completion.least_squares import (
    Guide,
    Terms,
    completion_problem,
    downsample_depth,
    fill_from_grid,
    fill_sigma,
    refine_depth_edges,
)
from depth_perception.backends.completion.multigrid import solve
from depth_perception.backends.completion.near_objects import object_holes
from depth_perception.backends.mono.network import NetworkMaps, run_network
from depth_perception.backends.mono.stage import Mono, MonoOptions
from depth_perception.backends.mono.upsampling import Grid
from depth_perception.camera.view import downsample
from depth_perception.frame import Estimate, Frame, Lazy
from depth_perception.problems import Cause, Problem
from depth_perception.utils.arrays import Floats, Mask
from depth_perception.utils.options import option

_OBJECT_GRID_WIDTH = 100


@dataclass(frozen=True)
class CompleteOptions(MonoOptions):
    grid_width: int = option(320, "About how many cells wide the solver's grid is.", (40, 4096))
    normals: bool = option(True, "Use the predicted surface normals.")
    boundaries: bool = option(True, "Use the predicted occlusion boundaries.")


class Complete(Mono):
    Options = CompleteOptions
    uses_depth = True

    def __init__(self, options: CompleteOptions) -> None:
        super().__init__(options)
        self._grid_width = options.grid_width
        self.terms = Terms()
        if not options.normals:
            self.terms = self.terms._replace(normal=0.0)
        if not options.boundaries:
            self.terms = self.terms._replace(boundary=0.0, boundary_cut=0.0)

    def __call__(self, frame: Frame, before: Estimate) -> Estimate:
        if before.network_maps is not None:
            # After `mono`, whose pass is used again, and whose guess the solve will better.
            holed = np.where(before.measured, before.depth, np.float32(np.nan))
            before = before.updated(depth=holed, sigma=None, warning=None)
        stride = max(round(max(frame.camera.shape) / self._grid_width), 1)
        measured = np.log(downsample_depth(before.depth, stride))
        is_empty = bool(np.isnan(measured).all())
        maps = before.network_maps or self._look(frame)
        if is_empty and not isinstance(maps, Problem):
            maps = maps.problem or maps
        if isinstance(maps, Problem):
            if is_empty and not before.measured.any():
                problem = Problem(Cause.NO_DEPTH, f"the sensor measures nothing, and {maps}")
                return before.updated(problem=problem)
            return before.updated(warning=f"holes are left open, since {maps}")

        if is_empty:
            depth = np.where(
                np.isnan(before.depth), maps.upsampled_depth(maps.log_depth), before.depth
            )
            sigma = Lazy(lambda: maps.upsampled(maps.sigma))
            before = before.updated(
                warning="the sensor measures nothing: this depth is a guess from colour"
            )
        else:
            depth, sigma = self._fill(before.depth, measured, maps, stride, frame.distrust)
        return before.updated(
            depth=depth,
            sigma=Lazy(lambda: before.sigma_after_filling(depth, sigma.get())),
            **maps.companion_fields(),
        )

    def _look(self, frame: Frame) -> NetworkMaps | Problem:
        return (
            Problem(Cause.BAD_IMAGE, "there is no colour image")
            if frame.rgb is None
            else run_network(self.model, frame.rgb, frame.camera, self.patches)
        )

    def _fill(
        self, depth: Floats, measured: Floats, maps: NetworkMaps, stride: int, distrust: Mask | None
    ) -> tuple[Floats, Lazy[Floats]]:
        guide = guide_from(maps, stride)
        solved = solve(completion_problem(measured, guide, self.terms))
        small = np.exp(solved)
        # What the user distrusts was measured, and so is not too near to measure.
        holes = (
            np.isnan(measured)
            if distrust is None
            else np.isnan(measured) & ~distrust[::stride, ::stride]
        )
        small[_near_objects(holes, guide, maps)] = np.nan

        def sigma() -> Floats:
            cells = fill_sigma(
                measured, solved, maps.grid(maps.sigma).coarsened(stride).upsample(maps.sigma)
            )
            return Grid(maps.camera.width, maps.camera.height, stride, stride).upsample(cells)

        filled = fill_from_grid(depth, small, stride)
        refine_depth_edges(filled, depth, maps.rgb)
        return filled, Lazy(sigma)


def guide_from(maps: NetworkMaps, stride: int) -> Guide:
    """The network's maps on a grid of blocks of `stride` pixels."""
    grid = maps.grid(maps.log_depth).coarsened(stride)
    camera = maps.camera.cropped(0, 0, grid.width * stride, grid.height * stride).resized(
        grid.width, grid.height
    )
    cells = (maps.log_depth, maps.normals, maps.boundaries)
    on_grid = (maps.grid(each).coarsened(stride).upsample(each) for each in cells)
    return Guide(camera, downsample(maps.rgb, grid.width, grid.height), *on_grid)


def _near_objects(holes: Mask, guide: Guide, maps: NetworkMaps) -> Mask:
    """The cells to leave unknown."""
    step = max(round(max(holes.shape) / _OBJECT_GRID_WIDTH), 1)
    coarse = holes[::step, ::step].copy()
    labels = cv2.resize(maps.labels, coarse.shape[::-1], interpolation=cv2.INTER_NEAREST)
    found = object_holes(coarse, guide.colours[::step, ::step], classes.FIXTURES[labels])
    grid = Grid(holes.shape[1], holes.shape[0], step, step)
    return holes & grid.upsample(found.view(np.uint8), cv2.INTER_NEAREST).view(bool)
