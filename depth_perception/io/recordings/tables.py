"""The text files of a dataset: a line a frame."""

from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

import numpy as np

from depth_perception.errors import InputError
from depth_perception.utils.arrays import Floats

Value = TypeVar("Value")


def read_rows(path: Path) -> list[list[str]]:
    """The words of each line that is neither blank nor a comment; none if there is no such file."""
    lines = path.read_text("utf-8-sig", errors="replace").splitlines() if path.is_file() else []
    return [words for line in lines if (words := line.split()) and not words[0].startswith("#")]


def read_table(
    path: Path, parse: Callable[[list[str]], Value], key: Callable[[str], str | int] = str
) -> dict[str | int, Value]:
    """Each line's first word, to its other words parsed."""
    table = {}
    for words in read_rows(path):
        try:
            table[key(words[0])] = parse(words[1:])
        except (ValueError, ArithmeticError, IndexError) as error:
            raise InputError(f"{path}: cannot read the line {' '.join(words)[:60]!r}") from error
    return table


def read_poses(path: Path) -> dict[str | int, Floats]:
    """Lines of a frame's name and its row-major (4, 4) matrix."""
    return read_table(path, lambda words: np.array(words, float).reshape(4, 4))


def nanoseconds(seconds: str) -> int:
    return int(Decimal(seconds) * 10**9)
