"""Text files as editors, spreadsheets and web pages leave them."""

import json
from pathlib import Path

_PLAIN = str.maketrans(
    {
        **dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " "),
        **dict.fromkeys("\u200b\u2060\ufeff\x1a", None),
        **dict.fromkeys("\u201c\u201d", '"'),
        "\u2212": "-",
    }
)


def read_text(path: Path) -> str:
    """UTF-8 or UTF-16, with plain spaces, quotes, minus signs and line ends."""
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), errors="replace").translate(_PLAIN)
    return text.replace("\r\n", "\n").replace("\r", "\n")
