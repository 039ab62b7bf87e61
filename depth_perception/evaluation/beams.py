"""Missed and invented obstacles: a scan against the scan of the true depth."""

from collections import Counter

import numpy as np

from depth_perception.backends import load_backend
from depth_perception.frame import Frame
from depth_perception.pipeline import Pipeline
from depth_perception.result import OutputGroup, Result
from depth_perception.utils.arrays import Floats

_NEAR_M, _TOLERANCE = 2.0, 0.2


def true_result(result: Result, truth: Floats) -> Result:
    """What the same mount and settings make of (H, W) true metres, which line up with the estimate."""
    config, ground = result.config, result.surroundings.ground
    frame = Frame(result.estimate.camera, depth=truth)
    lookup = (
        None if ground is None or not config.base_frame else lambda *_: ground.base_from_optical
    )
    return Pipeline(load_backend("passthrough"), config, lookup, outputs=[OutputGroup.NAVIGATION])(
        frame
    )


def count_beams(found: Floats, true: Floats) -> Counter[str]:
    """Count over the (B,) ranges of two scans with the same beams. A true range of NaN is not judged.

    Of the `near` beams, with a true obstacle within 2 m, those are `missed` that report none or one
    over 20% too far. Of the `marked` ones, which report one within 2 m, those are `invented` that
    report it over 20% too near.
    """
    # Too close is as near as can be.
    found, true = found.clip(0), true.clip(0)
    near, marked = true < _NEAR_M, (found < _NEAR_M) & ~np.isnan(true)
    return Counter(
        beams=int(np.count_nonzero(~np.isnan(true))),
        near=int(near.sum()),
        marked=int(marked.sum()),
        missed=int((near & ~(found <= (1 + _TOLERANCE) * true)).sum()),
        invented=int((marked & (found < (1 - _TOLERANCE) * true)).sum()),
    )


def beam_metrics(counts: Counter[str]) -> dict[str, float]:
    """The shares of `count_beams`, summed over frames. One with nothing to count is left out."""
    shares = {"obstacles_missed": ("missed", "near"), "obstacles_invented": ("invented", "marked")}
    return {name: counts[part] / counts[of] for name, (part, of) in shares.items() if counts[of]}
