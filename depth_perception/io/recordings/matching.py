"""Which file or line belongs to which picture."""

import bisect
import re
from collections.abc import Collection, Mapping
from pathlib import PureWindowsPath
from typing import TypeVar

from depth_perception.io.recordings.tables import nanoseconds
from depth_perception.utils.images import PICTURE_SUFFIXES

Value = TypeVar("Value")
_LONGEST_GAP_NS = 20_000_000


def match_by_name(names: Collection[str], others: Mapping[str, Value]) -> dict[str, Value]:
    """`others` under the pictures' `names`; empty if there is no sure way to match them.

    They match by name, or else by their numbers, as `color_0007` and `depth_7` do. Names that are
    dates in seconds match the nearest in time.
    """
    stems = {_stem(other): value for other, value in others.items()}
    for table in (others, stems):
        if same := {name: table[name] for name in names if name in table}:
            return same
    if all(re.fullmatch(r"[1-3]\d{9}\.\d+", name) for name in (*names, *stems)):
        timed = sorted(((nanoseconds(name), stems[name]) for name in stems), key=lambda row: row[0])
        found = {name: nearest_in_time(timed, nanoseconds(name)) for name in names}
        return {name: value for name, value in found.items() if value is not None}
    ours, theirs = ({_numbers(name): name for name in group} for group in (names, stems))
    is_unique = len(ours) == len(names) and len(theirs) == len(stems)
    # If each has numbers that the other lacks, one may count from 0 and the other from 1.
    if not (is_unique and (ours.keys() <= theirs.keys() or theirs.keys() <= ours.keys())):
        return {}
    return {name: stems[theirs[key]] for key, name in ours.items() if key in theirs}


def nearest_in_time(rows: list[tuple[int, Value]], stamp_ns: int) -> Value | None:
    """From rows in the order of time, if one is within 20 ms."""
    after = bisect.bisect(rows, stamp_ns, key=lambda row: row[0])
    beside = rows[max(after - 1, 0) : after + 1]
    close = [row for row in beside if abs(row[0] - stamp_ns) <= _LONGEST_GAP_NS]
    return min(close, key=lambda row: abs(row[0] - stamp_ns))[1] if close else None


def _stem(name: str) -> str:
    path = PureWindowsPath(name)
    return path.stem if path.suffix.lower() in PICTURE_SUFFIXES else path.name


def _numbers(name: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", name)))
