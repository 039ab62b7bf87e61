"""stereo_msgs/DisparityImage as depth."""

from typing import Any

import numpy as np

from depth_perception.camera.stereo import check_baseline
from depth_perception.errors import CalibrationError
from depth_perception.utils.arrays import Floats


def is_disparity(message: Any) -> bool:
    return hasattr(message, "min_disparity")


def disparity_to_depth(message: Any, disparity: Floats, topic: str) -> Floats:
    """(H, W) float32 metres from the message's own (H, W) pixels; NaN where it has no match."""
    baseline_m = float(message.t if hasattr(message, "t") else message.T)
    if not baseline_m:
        raise CalibrationError(f"{topic} has a baseline of 0: calibrate the two cameras together")
    check_baseline(baseline_m, f"the baseline on {topic}")
    if not 0 < message.f < np.inf:
        raise CalibrationError(
            f"{topic} has a focal length of {message.f:g}: calibrate the cameras"
        )
    is_valid = (disparity >= message.min_disparity) & (disparity > 0) & (disparity < np.inf)
    window = message.valid_window
    # stereo_image_proc adds the cameras' offset in cx to its mark for no match too, which may then
    # pass for a far match. The columns that it cannot search hold that mark alone.
    if window.x_offset and (disparity[:, 0] == np.fmin.reduce(disparity, None)).all():
        is_valid &= disparity != disparity[0, 0]
    depth = np.full(disparity.shape, np.nan, np.float32)
    rows, columns = disparity.shape
    inside = np.s_[
        window.y_offset : window.y_offset + (window.height or rows),
        window.x_offset : window.x_offset + (window.width or columns),
    ]
    focal_baseline = np.float32(message.f * baseline_m)
    np.divide(focal_baseline, disparity[inside], out=depth[inside], where=is_valid[inside])
    return depth
