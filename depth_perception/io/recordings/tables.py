"""The text files of a dataset: a line a frame."""

import itertools
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

import numpy as np

from depth_perception.errors import InputError
from depth_perception.geometry.poses import is_rigid, pose_matrix
from depth_perception.utils.arrays import Floats
from depth_perception.utils.text import read_text

Value = TypeVar("Value")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
# ROS's stamps end here, and a date in milliseconds or less lies far beyond.
_LATEST_S = 2**32


def read_rows(path: Path) -> list[list[str]]:
    """The words of each line that is neither blank nor a comment; none if there is no such file."""
    return [words for line in _lines(path) if (words := line.split()) and words[0][0] != "#"]


def read_fields(path: Path) -> list[list[str]]:
    """The fields of each line of a table, without its comments, title and header."""
    rows = (_fields(re.sub(r"(^|\s)(#|```).*", "", line)) for line in _lines(path))
    rows = (fields for fields in rows if fields and not fields[0].startswith("#"))
    return list(itertools.dropwhile(_is_heading, rows))


def read_table(path: Path, parse: Callable[[list[str]], Value]) -> dict[str, Value]:
    """Each line's first field, which is a frame's name, to its other fields parsed."""
    table: dict[str, Value] = {}
    for name, value in _parsed(path, lambda fields: (fields[0], parse(fields[1:]))):
        if not np.array_equal(np.asarray(table.setdefault(name, value)), np.asarray(value)):
            raise InputError(f"{path}: {name} is given twice, with different values")
    return table


def read_timed(path: Path, parse: Callable[[list[str]], Value]) -> list[tuple[int, Value]]:
    """Each line's time in nanoseconds and its other fields parsed, in the order of time."""
    rows = list(_parsed(path, lambda fields: (nanoseconds(fields[0]), parse(fields[1:]))))
    if len(by_time := dict(rows)) < len(rows) / 2:
        raise InputError(f"{path}: most of its times are the same: save it with all their digits")
    return sorted(by_time.items(), key=lambda row: row[0])


def read_stamps(path: Path) -> dict[str, int]:
    """Lines of a frame's name and its time in seconds; to nanoseconds."""

    def parse(fields: list[str]) -> int:
        if len(fields) > 1 and fields[0].isdigit() and fields[1].isdigit():
            raise ValueError("a time is one number, in seconds")
        return nanoseconds(fields[0])

    return read_table(path, parse)


def read_poses(path: Path) -> dict[str, Floats]:
    """Lines of a frame's name and its row-major (4, 4) matrix."""

    def parse(fields: list[str]) -> Floats:
        if len(fields) != 16:
            raise ValueError(f"it has {len(fields)} numbers after the name, not 16")
        pose = np.array(fields, float).reshape(4, 4)
        # Trackers write NaN or infinity for a frame that they lost.
        if np.isfinite(pose).all() and pose.any() and not is_rigid(pose):
            raise ValueError("its matrix is not a rotation and a shift, row by row")
        return pose

    return read_table(path, parse)


def read_trajectory(path: Path) -> list[tuple[int, Floats]]:
    """Lines of `seconds x y z qx qy qz qw`. A header may give the last seven in another order."""
    order = list(range(7))
    for line in itertools.islice(_lines(path), 20):
        names = [re.sub(r"^[tp](?=[xyz]$)", "", name) for name in _column_names(line)[1:]]
        if sorted(names) == sorted(_POSE_COLUMNS):
            order = [names.index(name) for name in _POSE_COLUMNS]

    def parse(fields: list[str]) -> Floats:
        if len(fields) != 7:
            raise ValueError(f"it has {len(fields)} numbers after the time, not x y z qx qy qz qw")
        return np.array(fields, float)[order]

    return read_timed(path, parse)


def read_timed_poses(path: Path) -> list[tuple[int, Floats]]:
    """`read_trajectory` as (4, 4) matrices, without the lines of a tracker that was lost."""
    rows = read_trajectory(path)
    return [(t, pose_matrix(row)) for t, row in rows if np.isfinite(row).all() and row[3:].any()]


def nanoseconds(seconds: str) -> int:
    if not _NUMBER.fullmatch(seconds) or abs(float(seconds)) > _LATEST_S:
        raise ValueError(f"{seconds} is not a time in seconds")
    return int(Decimal(seconds) * 10**9)


def _lines(path: Path) -> list[str]:
    return read_text(path).splitlines() if path.is_file() else []


def _fields(line: str) -> list[str]:
    """Split at spaces, commas or semicolons. Between the others, a comma is a decimal point."""
    line = re.sub(r"""(^|(?<=[\s,;]))["']|["']($|(?=[\s,;]))""", " ", line)
    fields = line.replace(";", " ").split()
    if len(fields) > 1 and all(re.fullmatch(r"[^,]*|[-+]?\d+,[-+\deE]+", each) for each in fields):
        return [each.replace(",", ".") for each in fields]
    return " ".join(fields).replace(",", " ").split()


def _is_heading(fields: list[str]) -> bool:
    numbers = [bool(_NUMBER.fullmatch(field)) for field in fields]
    return not numbers[0] and sum(numbers) < len(numbers) / 2


def _column_names(line: str) -> list[str]:
    return [re.sub(r"[_.]", "", name) for name in _fields(line.lower().replace("#", " "))]


def _parsed(path: Path, parse: Callable[[list[str]], Value]) -> Iterator[Value]:
    rows = read_fields(path)
    if not rows and (text := read_rows(path)):
        raise InputError(f"{path}: no line has the numbers expected: {' '.join(text[0])[:60]!r}")
    for fields in rows:
        try:
            yield parse(fields)
        except (ValueError, IndexError) as error:
            cause = error if isinstance(error, ValueError) else "it is too short"
            line = " ".join(fields)[:60]
            raise InputError(f"{path}: cannot read the line {line!r}: {cause}") from error
