"""What the user should know of a command that did its work."""

import sys
from collections.abc import Iterable


def print_warnings(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"warning: {note}", file=sys.stderr)
