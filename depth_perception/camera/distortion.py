"""The lens distortion models, under the names that ROS gives them."""

import math

from depth_perception.errors import CalibrationError

FISHEYE = "equidistant"
_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial")
_MODEL_ALIASES = {
    **dict.fromkeys(
        ("", "radtan", "radial-tangential", "plumb bob", "brown_conrady", "opencv"), "plumb_bob"
    ),
    # The RealSense SDK's names, mapped as its own ROS driver maps them.
    **{f"{kind}brown conrady": "plumb_bob" for kind in ("", "inverse ", "modified ")},
    **dict.fromkeys(
        ("fisheye", "opencv_fisheye", "equi", "kannala_brandt", "kannala brandt4"), FISHEYE
    ),
}
_OPENCV_COEFFICIENT_COUNTS = (5, 8, 12, 14)


def canonical_distortion(model: str, given: tuple[float, ...]) -> tuple[str, tuple[float, ...]]:
    """The model's ROS name and a count of coefficients that OpenCV takes; none for a pinhole."""
    model = _MODEL_ALIASES.get(model.lower(), model.lower())
    values = tuple(float(value) for value in given)
    if not all(map(math.isfinite, values)):
        raise CalibrationError(f"the distortion coefficients are {values}: recalibrate")
    if model == FISHEYE and not any(values[4:]):
        # Even with zero coefficients this lens is no pinhole.
        return model, (*values, 0.0, 0.0, 0.0, 0.0)[:4]
    if not any(values):
        return "plumb_bob", ()
    counts = [count for count in _OPENCV_COEFFICIENT_COUNTS if count >= len(values)]
    if model not in _PINHOLE_MODELS or not counts:
        raise CalibrationError(
            f"distortion model {model!r} with {len(values)} coefficients is not supported: use "
            f"plumb_bob, rational_polynomial or {FISHEYE}, or feed rectified images"
        )
    return model, values + (0.0,) * (counts[0] - len(values))
