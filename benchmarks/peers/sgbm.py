"""OpenCV's semi-global block matcher, with the defaults of ROS's stereo_image_proc."""

import cv2
import numpy as np

from depth_perception import Frame
from depth_perception.utils.arrays import Floats

_SUBPIXELS = 16


def sgbm_depth(frame: Frame) -> Floats:
    """(H, W) metres from a pair; NaN where nothing matches."""
    assert frame.rgb is not None and frame.right is not None and frame.baseline_m
    matcher = cv2.StereoSGBM.create(
        minDisparity=0,
        numDisparities=64,
        blockSize=15,
        P1=200,
        P2=400,
        disp12MaxDiff=0,
        preFilterCap=31,
        uniquenessRatio=15,
        speckleWindowSize=100,
        speckleRange=4,
    )
    left, right = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (frame.rgb, frame.right))
    fixed = matcher.compute(left, right)
    disparity = fixed * np.float32(1 / _SUBPIXELS) + np.float32(frame.disparity_offset)
    disparity[(fixed < 0) | (disparity <= 0)] = np.nan
    return np.float32(frame.camera.fx * frame.baseline_m) / disparity
