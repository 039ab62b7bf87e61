"""A calibration file's distortion. What looks like distortion is applied or refused, never dropped."""

import re
from collections.abc import Iterator
from typing import Any

from depth_perception.camera.calibration_fields import Fields, is_matrix, plain_key
from depth_perception.camera.distortion import FISHEYE
from depth_perception.errors import CalibrationError

_VECTOR = re.compile(
    r"(camera|lens)?dist(ortions?)?(coef+(icient)?s?|param(eter)?s|vec(tor)?|mat(rix)?|plumbbob)?"
    r"|d|kc|coef+(icient)?s"
)
_OPENCV_ORDER = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4")
_FISHEYE_ORDER = ("k1", "k2", "k3", "k4")
_MODEL_KEYS = ("distortionmodel", "distortiontype", "distmodel", "lensmodel")
_KIND_KEYS = ("model", "modeltype", "cameramodel", "cameratype", "type")
_LIKE_DISTORTION = re.compile(r"(?<!un)distort|^dist(?!ance)|radial|tangential|coef")
_LIKE_COEFFICIENT = re.compile(r"(camera\d?)?[kpsd]c?\d")
_HOW_TO_STATE = (
    "give it as 'distortion_coefficients: [k1, k2, p1, p2, k3]', with a 'distortion_model' if "
    "that is not plumb_bob"
)


def read_distortion(fields: Fields) -> tuple[str, list[float]]:
    """The model's name, empty if the file has none, and the coefficients in OpenCV's order."""
    model = _model(fields)
    vectors = {key: _vector(fields, key, model) for key in fields if _VECTOR.fullmatch(key)}
    candidates = [*vectors.values(), _by_name(fields, model)]
    distortion = max(candidates, key=lambda values: (any(values), len(values)))
    if any(any(other) and _trimmed(other) != _trimmed(distortion) for other in candidates):
        raise CalibrationError("the distortion is given twice, with different values")
    if not any(distortion):
        for name in _unread({fields.spellings[k]: fields[k] for k in fields if k not in vectors}):
            raise CalibrationError(
                f"{name} looks like distortion, and is not understood: {_HOW_TO_STATE}"
            )
    if any(_single(fields, "xi")):
        raise CalibrationError("xi is of an omnidirectional model, which is not supported")
    if not distortion:
        _check_none_is_meant(fields, model, bool(vectors))
    elif any(distortion) and len(distortion) in (3, 6, 7):
        raise CalibrationError(
            f"{len(distortion)} distortion coefficients fit no model, so the file may be cut "
            f"short: {_HOW_TO_STATE}"
        )
    elif any(distortion) and len(distortion) == 4 and not model:
        raise CalibrationError(
            "four distortion coefficients may be a fisheye's or a pinhole's: add "
            f"'distortion_model: {FISHEYE}' or 'distortion_model: plumb_bob'"
        )
    return model, distortion


def _model(fields: Fields) -> str:
    for key in ("fisheyemodel", "fisheye", "isfisheye"):
        if key in fields and str(fields[key]).lower() not in ("0", "false", "no"):
            return FISHEYE
    for key in _MODEL_KEYS:
        if name := str(fields.get(key) or "").strip():
            return name
    kind = " ".join(str(fields.get(key, "")) for key in _KIND_KEYS).lower()
    if re.search("fisheye|equidistant|kannala", kind):
        return FISHEYE
    return "" if fields.keys().isdisjoint(("fisheyemodel", "fisheye")) else "plumb_bob"


def _vector(fields: Fields, key: str, model: str) -> list[float]:
    value = fields[key]
    if not isinstance(value, dict) or "data" in value or is_matrix(value):
        return fields.numbers(key)
    inner = Fields(value)
    if unknown := [inner.spellings[name] for name in inner if name not in _OPENCV_ORDER]:
        raise CalibrationError(
            f"{fields.spellings[key]} has {', '.join(unknown)}, which is not understood: "
            f"{_HOW_TO_STATE}"
        )
    return _by_name(inner, model)


def _by_name(fields: Fields, model: str) -> list[float]:
    """From `k1`, `k2`, `p1` and so on. In OpenCV's stereo files, K1 and P1 are matrices."""
    given = {name: values[0] for name in _OPENCV_ORDER if (values := _single(fields, name))}
    if not given:
        return []
    if given.keys() <= set(_FISHEYE_ORDER) and "k4" in given and not model:
        return [given.get(name, 0.0) for name in _FISHEYE_ORDER]  # Ambiguous, and so refused.
    if re.search("fisheye|equi|kannala", model.lower()):
        # Any other coefficient comes last, where the fisheye model refuses it.
        rest = [value for name, value in given.items() if name not in _FISHEYE_ORDER]
        return [*(given.get(name, 0.0) for name in _FISHEYE_ORDER), *rest, 0.0, 0.0, 0.0, 0.0][:8]
    last = max(map(_OPENCV_ORDER.index, given))
    count = next(count for count in (5, 8, 12) if count > last)
    return [given.get(name, 0.0) for name in _OPENCV_ORDER[:count]]


def _single(fields: Fields, key: str) -> list[float]:
    return [] if isinstance(fields.get(key), list | dict) else fields.numbers(key, required=False)


def _trimmed(values: list[float]) -> list[float]:
    return values[: max(index for index, value in enumerate(values) if value) + 1]


def _unread(entry: dict[str, Any]) -> Iterator[str]:
    """The keys, at any depth, that are named like distortion and hold more than zeros."""
    for name, value in entry.items():
        key = plain_key(name)
        numbers = list(_leaves(value.get("data") if is_matrix(value) else value))
        # K1 and P1 may be matrices, which have nine numbers or more.
        is_coefficient = _LIKE_COEFFICIENT.fullmatch(key) and len(numbers) < 9
        if (is_coefficient or _LIKE_DISTORTION.search(key) or _VECTOR.fullmatch(key)) and any(
            numbers
        ):
            yield name
        elif isinstance(value, dict):
            yield from (f"{name}.{inner}" for inner in _unread(value))


def _leaves(value: Any) -> Iterator[float]:
    if isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif not re.search("[a-df-z]", text := str(value).lower()):
        yield from map(float, re.findall(r"\d+(?:\.\d+)?", text.partition("e")[0]))


def _check_none_is_meant(fields: Fields, model: str, has_empty_vector: bool) -> None:
    if model.lower() == "none" or (has_empty_vector and not model):
        return
    # Simulators publish plumb_bob with an empty D.
    if model and not (has_empty_vector and model.lower() == "plumb_bob"):
        raise CalibrationError(
            f"it names the distortion model {model} but has no coefficients: it may be cut short"
        )
    is_by_a_tool = (
        any(map(is_matrix, fields.values())) or {"intrinsics", "cameramodel"} <= fields.keys()
    )
    if is_by_a_tool and not has_empty_vector:
        raise CalibrationError(
            "it says nothing of distortion, so it may be cut short: if the lens has none, add "
            "'distortion_model: none'"
        )
