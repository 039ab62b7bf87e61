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
_POSE_PREFIX = re.compile(r"^(t|p|pos|position)(?=[xyz]$)")
_TIME = re.compile(r"ts?|(time)?stamps?|times?|sec(ond)?s?")
# A spreadsheet's error value is a cell that went wrong, and no comment.
_COMMENT = re.compile(r"""(^|\s)["']?(#(?!N/A|NAME\?|[A-Z/0]+!)|```).*""")
# ROS's stamps end here, and a date in milliseconds or less lies far beyond.
_LATEST_S = 2**32


def read_rows(path: Path) -> list[list[str]]:
    """The words of each line that is neither blank nor a comment; none if there is no such file."""
    return [words for line in _lines(path) if (words := line.split()) and words[0][0] != "#"]


def read_fields(path: Path) -> list[list[str]]:
    """The fields of each line of a table, without its comments, title and header."""
    rows = (_fields(_COMMENT.sub("", line)) for line in _lines(path))
    return list(itertools.dropwhile(_is_heading, filter(None, rows)))


def read_table(path: Path, parse: Callable[[list[str]], Value]) -> dict[str, Value]:
    """Each line's first field, which is a frame's name, to its other fields parsed."""
    table: dict[str, Value] = {}
    for name, value in _parsed(path, lambda fields: (fields[0], parse(fields[1:]))):
        if not np.array_equal(np.asarray(table.setdefault(name, value)), np.asarray(value)):
            raise InputError(f"{path}: {name} is given twice, with different values")
    return table


def read_timed(path: Path, parse: Callable[[list[str]], Value]) -> list[tuple[int, Value]]:
    """Each line's time in nanoseconds and its other fields parsed, in the order of time."""
    rows = _parsed(path, lambda fields: (nanoseconds(fields[0]), parse(fields[1:])))
    return _in_order(path, list(rows))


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
    """Lines of `seconds x y z qx qy qz qw`. A header may give another order, and more columns."""
    count, named = _trajectory_header(path) or (8, list(range(8)))
    # A column's name may have several words, and an unused column may be empty.
    by_count = {8: [sorted(named).index(column) for column in named], count: named}

    def parse(fields: list[str]) -> tuple[int, Floats]:
        has_notes = max(named) < 8 <= min(count - 1, len(fields))
        if not (columns := by_count.get(len(fields), named if has_notes else None)):
            raise ValueError(f"it has {len(fields)} fields, not seconds x y z qx qy qz qw")
        values = np.array([fields[column] for column in columns[1:]], float)
        # Trackers write zeros, NaN or infinity for a frame that they lost.
        if 0 < (length := np.linalg.norm(values[3:])) < np.inf and abs(length - 1) > 0.05:
            raise ValueError(f"qx qy qz qw is {length:.2f} long, not 1: are the columns in order?")
        return nanoseconds(fields[columns[0]]), values

    return _in_order(path, list(_parsed(path, parse)))


def has_trajectory_header(path: Path) -> bool:
    return _trajectory_header(path) is not None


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


def _trajectory_header(path: Path) -> tuple[int, list[int]] | None:
    """How many columns it names, and which are the time and `_POSE_COLUMNS`."""
    for line in itertools.islice(_lines(path), 20):
        words = _fields(re.sub(r"#|\[.*?\]|\(.*?\)", " ", line.lower()))
        names = [_POSE_PREFIX.sub("", re.sub(r"[_.]", "", word)) for word in words]
        if set(names) >= set(_POSE_COLUMNS):
            time = next((index for index, name in enumerate(names) if _TIME.fullmatch(name)), 0)
            if names[time] in _POSE_COLUMNS:
                continue
            return len(names), [time, *map(names.index, _POSE_COLUMNS)]
    return None


def _in_order(path: Path, rows: list[tuple[int, Value]]) -> list[tuple[int, Value]]:
    if len(by_time := dict(rows)) < len(rows) / 2:
        raise InputError(f"{path}: most of its times are the same: save it with all their digits")
    return sorted(by_time.items(), key=lambda row: row[0])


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
