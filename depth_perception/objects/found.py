"""An object, and its measures from its own pixels."""

from dataclasses import dataclass

import numpy as np

from depth_perception.problems import Problem
from depth_perception.utils.arrays import Array, Floats, kernel

Box = tuple[float, float, float, float]
Triple = tuple[float, float, float]


@dataclass(frozen=True)
class FoundObject:
    """One of `Result.objects`. Positions are in the optical frame: x right, y down, z forward.

    Attributes:
        label: The name of its class.
        box: Left, top, right and bottom, in pixels of the rectified image.
        score: How sure the network or the detector is of the class, from 0 to 1.
        distance_m: The median depth of its pixels, in metres along z. In a stream it is filtered.
        distance_sigma_m: The standard deviation of that distance, in metres.
        centre_m: x, y and z of the centre of a 3D box around its visible side, in metres.
        size_m: That box's size along x, y and z, in metres.
        track_id: A number that stays with the object from frame to frame.
        closing_speed_mps: Metres a second along z, positive when it comes nearer. Turning the camera
            does not count. It is None until the frames have shown it well enough.
        problem: Why the object has no depth, or None. With a problem, its distances are None.
        closing_speed_sigma_mps: The standard deviation of the closing speed, in metres a second.
    """

    label: str
    box: Box
    score: float
    distance_m: float | None = None
    distance_sigma_m: float | None = None
    centre_m: Triple | None = None
    size_m: Triple | None = None
    track_id: int | None = None
    closing_speed_mps: float | None = None
    problem: Problem | None = None
    closing_speed_sigma_mps: float | None = None

    @classmethod
    def from_measures(
        cls, label: str, box: Box, score: float, measures: list[float]
    ) -> "FoundObject":
        """`measures` is a row of `measure_instances`."""
        distance, sigma, left, top, near, right, bottom, far = measures[:8]
        centre = ((left + right) / 2, (top + bottom) / 2, (near + far) / 2)
        size = (right - left, bottom - top, far - near)
        return cls(label, box, score, distance, sigma * distance, centre, size)


@kernel
def measure_instances(
    instances: Array, count: int, depth: Floats, sigma: Floats, x: Floats, y: Floats
) -> Floats:
    """count x 12 from (h, w) instance numbers (-1 for none): median depth, mean sigma, a 3D box's
    least and greatest corner, and the first column, first row, last column and last row.
    """
    starts = np.zeros(count + 1, np.int64)
    for number in instances.ravel():
        if number >= 0:
            starts[number + 1] += 1
    starts = np.cumsum(starts)
    cells, ends = np.empty((starts[-1], 2), np.int64), starts.copy()
    for i in range(instances.shape[0]):
        for j in range(instances.shape[1]):
            number = instances[i, j]
            if number >= 0:
                cells[ends[number], 0], cells[ends[number], 1] = i, j
                ends[number] += 1
    measures = np.empty((count, 12), np.float32)
    for number in range(count):
        own, out = cells[starts[number] : starts[number + 1]], measures[number]
        depths = np.empty(len(own), np.float32)
        for index in range(len(own)):
            depths[index] = depth[own[index, 0], own[index, 1]]
        # The box leaves out the twentieth at either end, which is mostly the rim's background.
        near, out[0], far = _quantile(depths, 0.05), _quantile(depths, 0.5), _quantile(depths, 0.95)
        left = top = np.inf
        right = bottom = -np.inf
        sigmas = 0.0
        for index in range(len(own)):
            i, j = own[index, 0], own[index, 1]
            z = min(max(depth[i, j], near), far)
            sigmas += sigma[i, j]
            left, right = min(left, x[j] * z), max(right, x[j] * z)
            top, bottom = min(top, y[i] * z), max(bottom, y[i] * z)
        out[1], out[2], out[3], out[4] = sigmas / len(own), left, top, near
        out[5], out[6], out[7] = right, bottom, far
        out[8], out[9], out[10], out[11] = own[:, 1].min(), own[0, 0], own[:, 1].max(), own[-1, 0]
    return measures


@kernel
def _quantile(values: Floats, share: float) -> float:
    """Hoare's selection; it reorders `values`. Numba's own takes seconds to compile."""
    wanted, low, high = int(share * (len(values) - 1) + 0.5), 0, len(values) - 1
    while low < high:
        pivot, i, j = values[wanted], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < wanted else low, j if wanted < i else high
    return values[wanted]
