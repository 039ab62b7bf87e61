"""The greatest depth at which a pair's two images agree, for rays that have no sure match.

Something near makes them differ at the disparity of whatever is behind it: once where the left lens
sees it, and once where the right one does.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from depth_perception.frame import Frame
from depth_perception.utils.arrays import Bytes, Floats, Mask, bare_kernel

# In grey levels: what two images of one point may differ by, plus shares of its brightness and of
# the contrast around it.
_TOLERANCE, _BRIGHTNESS_SHARE, _CONTRAST_SHARE = 6, 0.03, 0.4
# In a window so many samples wide, this little contrast never agrees with this much.
_TEXTURE_WINDOW, _MOST_IF_BLANK, _LEAST_IF_TEXTURED = 5, 3, 8
_BLANK, _TEXTURED = 1, 2
# The channels that follow the colours. Only the left image has the second.
_TEXTURE, _ALLOWED = 3, 4


class SampledPair:
    """Every `stride`th row of both images, with their noise averaged out.

    Attributes:
        left: (h, w, 3), at the sampled rays.
    """

    def __init__(self, frame: Frame, stride: int) -> None:
        assert frame.rgb is not None and frame.right is not None and frame.baseline_m
        left, self._right = (
            np.ascontiguousarray(cv2.blur(image, (max(stride, 3),) * 2)[::stride])
            for image in (frame.rgb, frame.right)
        )
        self.left: Bytes = np.ascontiguousarray(left[:, ::stride])
        self._stride, self._focal_baseline = stride, float(frame.camera.fx * frame.baseline_m)
        self._offset = float(frame.disparity_offset)

    def agreed_depth(
        self, depth: Floats, measured: Mask, guesses: Sequence[Floats], nearest: Floats
    ) -> Floats:
        """(h, w) metres; 0 where the ray is measured, or the images agree at no depth tried.

        Args:
            depth: Read where `measured`, to give the two images one exposure.
            measured: Where the match is sure.
            guesses: Depths at which one sample's colour is evidence enough. 0 is no guess.
            nearest: Failing those, a whole window may agree at any depth from this to infinity.
        """
        left, right = self.left, cv2.transform(self._right, self._exposure(depth, measured))
        ours, theirs = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (left, right))
        allowed = cv2.addWeighted(
            contrast(left, (3, 3)), _CONTRAST_SHARE, ours, _BRIGHTNESS_SHARE, _TOLERANCE
        )
        left = cv2.merge([left, _texture(ours, 1), allowed])
        right = cv2.merge([right, _texture(theirs, self._stride)])
        agreed, rig = np.zeros_like(depth), (self._stride, self._focal_baseline, self._offset)
        _agree(agreed, left, right, measured, np.stack(guesses), nearest, *rig)
        return agreed

    def _exposure(self, depth: Floats, measured: Mask) -> Floats:
        """(3, 4): the gains and offsets that give the right image's matches the left one's colours."""
        rows, columns = np.indices(depth.shape, np.float32)
        places = columns * self._stride + self._offset - self._focal_baseline / depth
        theirs = cv2.remap(self._right, places, rows, cv2.INTER_NEAREST)
        (our_mean, our_spread), (their_mean, their_spread) = (
            cv2.meanStdDev(each, mask=measured.view(np.uint8)) for each in (self.left, theirs)
        )
        gain = (our_spread + 1) / (their_spread + 1)
        return np.hstack([np.diagflat(gain), our_mean - gain * their_mean])


def contrast(image: Bytes, window: tuple[int, int]) -> Bytes:
    """(h, w): the widest range of any one channel, in a window of so many rows and columns."""
    ranges = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones(window, np.uint8))
    return np.maximum.reduce(cv2.split(ranges))


def _texture(grey: Bytes, stride: int) -> Bytes:
    spread = contrast(grey, (_TEXTURE_WINDOW, (_TEXTURE_WINDOW - 1) * stride + 1))
    is_blank, is_textured = spread <= _MOST_IF_BLANK, spread >= _LEAST_IF_TEXTURED
    return is_blank * np.uint8(_BLANK) | is_textured * np.uint8(_TEXTURED)


@bare_kernel
def _agree(
    agreed: Floats,
    left: Bytes,
    right: Bytes,
    measured: Mask,
    guesses: Floats,
    nearest: Floats,
    stride: int,
    focal_baseline: float,
    offset: float,
) -> None:
    for i in range(agreed.shape[0]):
        for j in range(agreed.shape[1]):
            if measured[i, j]:
                continue
            for z in guesses[:, i, j]:
                if z > agreed[i, j] and _is_alike(
                    left, right, i, j, stride, focal_baseline / z - offset, 0
                ):
                    agreed[i, j] = z
            if nearest[i, j] > agreed[i, j]:
                for disparity in range(
                    int(min(focal_baseline / nearest[i, j], j * stride)) + stride
                ):
                    if _is_alike(left, right, i, j, stride, disparity - offset, 1):
                        agreed[i, j] = focal_baseline / max(disparity, 0.5)
                        break


@bare_kernel
def _is_alike(
    left: Bytes, right: Bytes, i: int, j: int, stride: int, shift: float, reach: int
) -> bool:
    for m in range(max(i - reach, 0), min(i + reach + 1, left.shape[0])):
        for n in range(max(j - reach, 0), min(j + reach + 1, left.shape[1])):
            place = min(max(n * stride - round(shift), 0), right.shape[1] - 1)
            ours, theirs = left[m, n], right[m, place]
            if ours[_TEXTURE] | theirs[_TEXTURE] == _BLANK | _TEXTURED:
                return False
            for colour in range(3):
                if abs(np.int64(ours[colour]) - theirs[colour]) > ours[_ALLOWED]:
                    return False
    return True
