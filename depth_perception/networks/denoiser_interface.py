"""What the denoising networks and the kernels around them agree on. It needs no torch.

The trained models depend on these numbers, and Numba's cache does not notice a change here.
"""

BANDS = 5
"""Bands of detail in the input, from 1 to 16 pixels."""
DEPTH_FEATURES = BANDS + 2
"""Input channels: the bands, which pixels are measured, and the relative noise."""
LEVELS = 5
"""Passes of smoothing, from 1 to 16 pixels, each steered by its own output maps."""
WIDEST_RANGE = 14.0
"""The largest step that is ever blended across, in units of the noise."""
LARGEST_CORRECTION = 6.0
"""How far a pixel may move, in units of the noise."""
