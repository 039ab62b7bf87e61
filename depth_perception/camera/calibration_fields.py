"""One camera's fields in a calibration file, however their names are spelt."""

import re
from typing import Any

import numpy as np

from depth_perception.errors import CalibrationError


def plain_key(key: str) -> str:
    """`Camera Matrix`, `camera_matrix` and `cameraMatrix` are one key."""
    return re.sub(r"[-\s_.]", "", key.lower())


class Fields(dict[str, Any]):
    """Values by their `plain_key`."""

    def __init__(self, entry: dict[str, Any]) -> None:
        super().__init__({plain_key(key): value for key, value in entry.items()})
        self.spellings = {plain_key(key): key for key in entry}

    def numbers(self, *names: str, required: bool = True) -> list[float]:
        """Those under the first of `names` that there is."""
        for name in names:
            if (key := plain_key(name)) in self:
                return _numbers(self[key], self.spellings[key])
        if required:
            raise CalibrationError(f"the calibration has no {names[0]}")
        return []


def is_matrix(value: Any) -> bool:
    """Whether it is written as ROS and OpenCV write one."""
    return isinstance(value, dict) and {"rows", "cols"} <= value.keys()


def _numbers(value: Any, name: str) -> list[float]:
    """A scalar, a nested list, or a matrix as rows, cols and data."""
    data = value.get("data") if isinstance(value, dict) else value
    if data in ("", None):
        raise CalibrationError(f"{name} has no numbers: the file may be cut short")
    try:
        numbers = np.array(data, float).ravel()
    except (ValueError, TypeError) as error:
        raise CalibrationError(f"{name} is not made of numbers: {str(value)[:80]}") from error
    declared = float(value["rows"]) * float(value["cols"]) if is_matrix(value) else numbers.size
    # Some tools declare five coefficients and write four, or eight.
    is_written_whole = declared == 5 and numbers.size in (4, 8)
    if numbers.size != declared and not is_written_whole:
        cause = "decimals need a point" if numbers.size > declared else "the file may be cut short"
        raise CalibrationError(
            f"{name} has {numbers.size} numbers for {value['rows']}x{value['cols']}; {cause}"
        )
    return [float(number) for number in numbers]
