"""The header that every model and checkpoint file carries."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from depth_perception.errors import WeightsError

FORMAT_VERSION = 2
HEADER_KEY = "depth_perception"


def write_header(description: Mapping[str, Any]) -> str:
    return json.dumps({"format": FORMAT_VERSION, **description})


def read_header(text: str | None, path: Path) -> dict[str, Any]:
    """The description in a file's header, once its format is known to be ours."""
    if text is None:
        raise WeightsError(f"{path} was not written by depth-perception train or export")
    header: dict[str, Any] = json.loads(text)
    if (version := header.pop("format", None)) not in range(1, FORMAT_VERSION + 1):
        raise WeightsError(
            f"{path} has format {version} and this release reads 1 to {FORMAT_VERSION}: "
            "upgrade depth_perception"
        )
    return header
